from learning.demo.transcript_writer import Transcript


def test_no_library_writes_a_device_id_into_the_home_folder(installation, embedder):
    Transcript().user("Always use uv, never pip").reply().save(installation.folder)
    before = set(installation.home.rglob("*"))
    installation.run("import")
    assert "uv" in installation.run("search", "package manager uv")
    assert set(installation.home.rglob("*")) == before
