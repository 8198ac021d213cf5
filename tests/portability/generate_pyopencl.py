"""Writes the sources that pyopencl generates into the folder named on the command line."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
from pyopencl.algorithm import RadixSort
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import GenericScanKernel

folder = Path(sys.argv[1])
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
create = cl.Program.__init__
sources = []


def capture(self, *arguments):
    sources.extend(text for text in arguments if isinstance(text, str))
    create(self, *arguments)


cl.Program.__init__ = capture
makers = {
    "scan": lambda: GenericScanKernel(
        context,
        np.float32,
        arguments="__global float *values, __global char *starts",
        input_expr="values[i]",
        scan_expr="across_seg_boundary ? b : a + b",
        neutral="0",
        is_segment_start_expr="starts[i]",
        output_statement="values[i] = item;",
    ),
    "reduction": lambda: ReductionKernel(
        context, np.float64, "0", "a + b", "x[i] * y[i]", "__global double *x, __global double *y"
    ),
    "sort": lambda: RadixSort(context, "__global int *keys", "keys[i]", ["keys"]),
}
for name, make in makers.items():
    make()
    for number, text in enumerate(dict.fromkeys(sources)):
        (folder / f"{name}-{number}.cl").write_text(text)
    sources.clear()
