"""Fills the device's memory with a pattern, and verifies all of it while it is all held."""

from dataclasses import dataclass
from statistics import median

import numpy as np
import pyopencl as cl

from clprobe.probes.events import Series, emit, step
from clprobe.probes.streaming import SMALLEST_BYTES, Streaming
from clprobe.probes.timing import Rig, fresh_salt, power_of_two, variants
from clprobe.system.host import available_memory_bytes
from clprobe.units import GIB, MIB

_FULL = {-4, -5, -6, -61}  # allocation failure, out of resources or host memory, invalid size
_SLOW = 1 / 3  # memory that spilled over PCIe is at least ten times slower
_SEARCH_STEPS = 6


@dataclass
class _Held:
    buffer: cl.Buffer
    size: int
    seed: np.uint32
    seconds: float


class _Filler:
    def __init__(self, rig: Rig, streaming: Streaming) -> None:
        self._rig, self._streaming = rig, streaming
        # Drivers spill to the host without saying so, so its memory is watched on every device.
        self._host_floor = available_memory_bytes() // 4

    def host_has_room(self, size: int) -> bool:
        return available_memory_bytes() - size > self._host_floor

    def hold(self, size: int) -> _Held | None:
        """A verified buffer; None when the device has no room for it."""
        with step("usable-memory"):
            try:
                buffer, seed = self._rig.buffer(size), fresh_salt()
                self._streaming.write(buffer, size, seed)
                seconds = min(self._streaming.read(buffer, size, seed) for _ in range(2))
            except cl.Error as error:
                if error.code not in _FULL:
                    raise
                return None
        return _Held(buffer, size, seed, seconds)

    def fill(self, limit: int, piece: int) -> int:
        series = Series("usable-memory", "bytes")
        held: list[_Held] = []
        ended_by, total, fast, size = "limit", 0, None, piece
        while size >= max(piece // 16, SMALLEST_BYTES) and fast is None:
            if total + size > limit:
                size //= 2
            elif not self.host_has_room(size):
                ended_by = "host memory"
                break
            elif not (one := self.hold(size)):
                ended_by, size = "allocation failure", size // 2
            else:
                held.append(one)
                total += size
                series.add(total, x=size, seconds=round(one.seconds, 7))
                fast = self._before_slowdown([each for each in held if each.size == piece])
        for one in held:  # a later buffer may have overwritten or evicted an earlier one
            with step("usable-memory"):
                self._streaming.read(one.buffer, one.size, one.seed)
        details: dict[str, object] = {"ended_by": "a drop in speed" if fast else ended_by}
        series.finish(value=total, details=details | ({"full_speed_bytes": fast} if fast else {}))
        return total

    @staticmethod
    def _before_slowdown(pieces: list[_Held]) -> int | None:
        """The bytes held before the last three pieces, if all three were slow."""
        if len(pieces) < 6:
            return None
        usual = median(piece.seconds for piece in pieces[:-3])
        slow = all(piece.seconds * _SLOW > usual for piece in pieces[-3:])
        return sum(piece.size for piece in pieces[:-3]) if slow else None

    def largest(self, most: int, granule: int) -> None:
        """Tries all that was usable first: some drivers allow more than they declare."""
        declared = min(self._rig.device.max_mem_alloc_size, most) // granule
        low, high = 0, most // granule + 1
        guesses = [high - 1, declared, declared + 1]
        for _ in range(len(guesses) + _SEARCH_STEPS):
            guesses = [guess for guess in guesses if low < guess < high]
            if (count := guesses.pop(0) if guesses else (low + high) // 2) == low:
                break
            size = count * granule
            fits = (not self._rig.is_cpu or self.host_has_room(size)) and self.hold(
                size
            ) is not None
            low, high = (count, high) if fits else (low, count)
        result = {"value": low * granule} if low else {"reason": "no buffer could be allocated"}
        Series("largest-buffer", "bytes").finish(**result)


def run(device: int, limit_bytes: int) -> None:
    rig = Rig(device)
    width = 16 if rig.is_cpu else 4
    rig.build(variants("memory.cl", [{"WIDTH": width}]))
    emit(started=True)
    with step("buffer"):
        filler = _Filler(rig, Streaming(rig, [width]))
    piece = power_of_two(min(max(limit_bytes / 32, 8 * MIB), rig.device.max_mem_alloc_size, GIB))
    total = filler.fill(limit_bytes, piece)
    filler.largest(total, max(piece // 16, SMALLEST_BYTES))
