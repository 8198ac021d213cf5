import pytest

from clprobe import Investigation, example


@pytest.fixture(scope="session")
def full_record():
    """A shipped live run, with a kernel check and a watch added: something for every view."""
    probe = Investigation()
    probe.kernel("example:struct-of-buffers", build=False)
    extra = probe.watch(["sleep", "0.3"], interval=0.05)
    record = example("pocl-7.1")
    record.measurements += extra.measurements
    record.kernel_sources, record.program = extra.kernel_sources, extra.program
    return record
