"""A process with no OpenCL that copies now and then, to show whether a slowdown is machine-wide."""

import time

from clprobe.probes.events import Series, step
from clprobe.probes.host_sampling import Streams, take_sample


def run(buffer_bytes: int) -> None:
    streams, series = Streams(buffer_bytes), Series("host-copy-bystander", "GB/s")
    while True:  # until the parent ends it
        with step("bystander", planned=1):
            # Brief, so that it takes little bandwidth from the thread under test.
            take_sample(series, streams.copy, 0.015, None)
            time.sleep(0.25)
