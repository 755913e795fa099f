import subprocess
import sys

SCRIPT = """
import threading, time
from types import SimpleNamespace
from celery.signals import task_postrun, task_prerun
from config import idle

def run(name, seconds):
    task = {"sender": None, "task_id": name, "task": SimpleNamespace(name=name)}
    task_prerun.send(**task)
    time.sleep(seconds)
    print("finished", name, flush=True)
    task_postrun.send(**task)

idle.IDLE_SECONDS = 0.1
run("learning.tasks.dispatch", 0)
threading.Thread(target=idle.exit_when_idle, daemon=True).start()
time.sleep(0.3)
threading.Timer(0.1, run, ["learning.tasks.work", 0]).start()
run("digest", 0.5)
time.sleep(120)
print("never ended")
"""


def test_a_worker_ends_only_after_it_has_learned_and_never_amid_a_task():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert "finished digest" in done.stdout and "never ended" not in done.stdout
