from sessions_app.transcripts.writer import Transcript


def test_smoke(keep, api, command):
    a, b = keep(
        Transcript().user("Fix the retries in uploads").edit("a/b.py").reply("ok uploads"),
        Transcript().user("Fix retry in uploads too").reply(),
    )
    print(
        api.read("search", q="retry", file="b.py"),
        command("search", "upload"),
        api.read(f"sessions/{a.sid}/similar"),
        api.read(f"sessions/{a.sid}/quality"),
    )
    a.delete()
