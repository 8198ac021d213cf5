"""Work in a thread, so that the kernel stays free to hear the Stop button."""

import logging
import threading
from collections.abc import Callable

from clprobe.investigation import Investigation
from clprobe.record import Record


class Background(logging.Handler):
    """One piece of work: its latest progress line, and in the end its result or its failure."""

    def __init__(self, work: Callable[[], Record], probe: Investigation | None) -> None:
        super().__init__()
        self.probe = probe
        self.progress = ""
        self.result: Record | None = None
        self.failure: BaseException | None = None
        self._work = work
        self._stopping = False
        self._thread = threading.Thread(target=self._perform, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        if self.probe:
            self.probe.stop()

    def ends_within(self, seconds: float) -> bool:
        if self._stopping:
            self.stop()  # again, as an experiment that was just ending forgets it
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def snapshot(self) -> Record | None:
        """What is measured so far, in lists that do not grow while they are drawn."""
        if not self.probe:
            return None
        record = self.probe.record
        series = [
            item.model_copy(update={"samples": item.samples[:]}) for item in record.measurements[:]
        ]
        lists = {name: getattr(record, name)[:] for name in ("steps", "devices", "drivers")}
        return record.model_copy(update={**lists, "measurements": series})

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread.ident:
            self.progress = record.getMessage()

    def _perform(self) -> None:
        logger = logging.getLogger("clprobe")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        try:
            self.result = self._work()
        except BaseException as failure:  # Stop arrives as KeyboardInterrupt
            self.failure = failure
        finally:
            logger.removeHandler(self)
