from learning.demo.transcript_writer import Transcript
from sessions_app.common.locks import take_lock
from sessions_app.ingest import scanner
from sessions_app.models import Heartbeat


def test_a_second_scan_waits_for_the_first_and_shows_its_progress(user, settings, tmp_path):
    path, shown = Transcript().user("Add a cart").save(tmp_path / "history"), []
    Heartbeat.record("import", found=9, done=4, total=9)
    first = take_lock(settings.DATA_DIR / "scan.lock")

    def on_progress(report):
        shown.append((report.done, report.total))
        first.close()

    assert scanner.scan(user, [path], on_progress).sessions == 1
    assert shown == [(4, 9), (1, 1)]
