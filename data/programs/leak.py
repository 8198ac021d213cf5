"""Leaks device memory at 32 MiB/s, by keeping buffers that it has finished with."""

from workload import Workload

MIB_PER_SECOND = 32
BUFFER_MIB = 4

job = Workload(__doc__)
print(f"leaking {MIB_PER_SECOND} MiB/s", flush=True)
kept = []
while job.elapsed() < job.seconds:
    while len(kept) * BUFFER_MIB < MIB_PER_SECOND * job.elapsed() and job.elapsed() < job.seconds:
        kept.append(job.allocate(BUFFER_MIB))
    job.work()
