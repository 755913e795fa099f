import subprocess
import sys

SCRIPT = """
import sys, threading, time
from types import SimpleNamespace
from celery.signals import task_postrun, task_prerun
from config.processes import idle

def run(name, seconds):
    task = {"sender": None, "task_id": name, "task": SimpleNamespace(name=name)}
    task_prerun.send(**task)
    time.sleep(seconds)
    print("finished", name, flush=True)
    task_postrun.send(**task)

idle.IDLE_SECONDS = 0.1
run("learning.tasks.dispatch", 0)
successor = [sys.executable, "-c", "print('replaced')"]
threading.Thread(target=idle.replace_when_idle, args=[successor], daemon=True).start()
time.sleep(0.3)
threading.Timer(0.1, run, ["learning.tasks.work", 0]).start()
run("digest", 0.5)
time.sleep(120)
print("never ended")
"""


def test_a_worker_is_replaced_only_after_it_has_learned_and_never_amid_a_task():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("finished digest\nreplaced\n")


def test_a_web_process_that_nobody_has_visited_holds_no_page_and_no_reader(installation):
    script = (
        "import sys; from config import web; web._load_rest_framework(); import config.urls;"
        "print(sorted({'requests', 'pydantic', 'learning.views', 'learning.admin'} & set(sys.modules)))"
    )
    assert installation.run("shell", "--no-imports", "-v0", "-c", script).strip() == "[]"
