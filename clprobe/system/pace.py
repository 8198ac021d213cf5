"""Keeps a sampling loop cheap on machines where a sample is dear."""

import time

_CPU_SECONDS_A_ROUND = 0.003
_MOST_STRETCH = 3


class Pace:
    """Stretches the interval when rounds cost much CPU time, as with many GPUs or processes."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._cost = 0.0
        self._spent = time.thread_time()

    def pause(self) -> float:
        """Seconds until the next round. Call it once a round."""
        before, self._spent = self._spent, time.thread_time()
        self._cost += (self._spent - before - self._cost) / 8
        return self._interval * min(max(self._cost / _CPU_SECONDS_A_ROUND, 1), _MOST_STRETCH)
