from learning.jobs import queue
from learning.jobs.stages import LANES


def claim(**lookups):
    """Claims and returns the most urgent waiting job that matches, if there is one."""
    job = queue.waiting(LANES).filter(**lookups).first()
    return job if job and queue.claim(job) else None
