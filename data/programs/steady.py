"""Fills a pool of 128 MiB during its first two seconds, then works without allocating more."""

from workload import Workload

BUFFERS = 16
BUFFER_MIB = 8
WARM_UP_SECONDS = 2

job = Workload(__doc__)
pool = []
while job.elapsed() < job.seconds:
    while len(pool) < BUFFERS * min(job.elapsed() / WARM_UP_SECONDS, 1):
        pool.append(job.allocate(BUFFER_MIB))
    job.work()
