"""Works for a second, then holds its buffers and waits for a batch that nobody sends."""

import queue
from contextlib import suppress

from workload import Workload

job = Workload(__doc__)
held = job.allocate(64)
while job.elapsed() < 1:
    job.work()
print("waiting for the next batch", flush=True)
with suppress(queue.Empty):
    queue.Queue().get(timeout=max(job.seconds - job.elapsed(), 0))
