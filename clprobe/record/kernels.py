"""What was seen in OpenCL C source files."""

from clprobe.record.base import Model


class KernelSource(Model):
    file: str
