"""What the example programs share: a device, a kernel, and a life of limited length."""

import argparse
import time

import pyopencl as cl

MIB = 1 << 20
SOURCE = """
__kernel void scramble(__global uint *data) {
    uint x = get_global_id(0) * 2654435761u;
    data[get_global_id(0)] = x ^ (x >> 15);
}
"""


class Workload:
    def __init__(self, description):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("seconds", type=float, nargs="?", default=12, help="time to live")
        self.seconds = parser.parse_args().seconds
        self.context = cl.create_some_context(interactive=False)
        self.queue = cl.CommandQueue(self.context)
        self.kernel = cl.Program(self.context, SOURCE).build().scramble
        self.scratch = self.allocate(4)
        self.began = time.monotonic()
        print(f"running on {self.context.devices[0].name}", flush=True)

    def elapsed(self):
        return time.monotonic() - self.began

    def allocate(self, mebibytes):
        """A buffer that has been written to, since drivers allocate at first use."""
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, mebibytes * MIB)
        self.kernel(self.queue, (buffer.size // 4,), None, buffer).wait()
        return buffer

    def work(self):
        """A short burst of kernels, then a rest that leaves the machine usable."""
        until = time.monotonic() + 0.005
        while time.monotonic() < until:
            self.kernel(self.queue, (self.scratch.size // 4,), None, self.scratch).wait()
        time.sleep(0.04)
