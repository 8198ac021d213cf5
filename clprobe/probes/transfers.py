"""Copies between host and device, with proof that the data made the trip."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyopencl as cl

from clprobe.probes.streaming import Streaming, pattern
from clprobe.probes.timing import Rig, Words, fresh_salt, require_equal
from clprobe.units import MIB

MOST_BYTES = 64 * MIB  # a millisecond or more on any link, so the call's own cost vanishes


@contextmanager
def host_array(rig: Rig, size: int, pinned: bool) -> Iterator[Words]:
    """Mapping a buffer that the driver allocated on the host is OpenCL's way to pin memory."""
    if not pinned:
        yield np.empty(size // 4, np.uint32)
        return
    buffer = cl.Buffer(rig.context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, size)
    access: Any = cl.map_flags.READ | cl.map_flags.WRITE
    # pyopencl's annotation says an array; it returns the array and an event.
    mapped: Any = cl.enqueue_map_buffer(rig.queue, buffer, access, 0, (size // 4,), np.dtype("u4"))
    try:
        yield mapped[0]
    finally:
        mapped[0].base.release(rig.queue).wait()


def round_trip(
    rig: Rig, streaming: Streaming, source: cl.Buffer, target: cl.Buffer, array: Words
) -> tuple[float, float]:
    """GB/s to the device and from it. Kernels write the data at one end and check the other."""
    seed = fresh_salt()
    streaming.write(source, array.nbytes, seed)
    # By the host clock: staging copies of pageable memory are outside the event's time.
    rig.seconds(lambda: cl.enqueue_copy(rig.queue, array, source))
    down = rig.host_seconds
    places = np.arange(0, array.size, 16381, dtype=np.uint32)
    require_equal(array[places], pattern(places, seed), "a copy to the host")
    rig.seconds(lambda: cl.enqueue_copy(rig.queue, target, array, is_blocking=False))
    up = rig.host_seconds
    streaming.read(target, array.nbytes, seed)
    return array.nbytes / up / 1e9, array.nbytes / down / 1e9
