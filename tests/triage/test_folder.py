from homonym.triage import folder
from homonym.triage.folder import About

ABOUT = About("numba-crash-12345678", "0.68.1")


def texts(path):
    return {file.name: file.read_text() for file in path.iterdir() if file.name != folder.ABOUT}


def test_a_better_finding_replaces_all_that_homonym_wrote(tmp_path):
    folder.write(tmp_path, ABOUT, {"report.md": "long", "repro.mlir": "old"})
    folder.write(tmp_path, ABOUT, {"report.md": "short"})
    assert texts(tmp_path) == {"report.md": "short"}
    assert folder.about(tmp_path).id == ABOUT.id
    assert not folder.is_edited(tmp_path)


def test_what_a_reader_wrote_is_never_replaced(tmp_path):
    folder.write(tmp_path, ABOUT, {"report.md": "long", "repro.py": "old"})
    (tmp_path / "report.md").write_text("mine")
    folder.write(tmp_path, ABOUT, {"report.md": "long", "repro.py": "old"})
    assert texts(tmp_path) == {"report.md": "mine", "repro.py": "old"}
    for newer in ("short", "short", "shorter"):
        folder.write(tmp_path, ABOUT, {"report.md": newer, "repro.py": "new"})
        assert texts(tmp_path) == {"report.md": "mine", "report.new.md": newer, "repro.py": "new"}
    (tmp_path / "report.new.md").write_text("mine too")
    folder.write(tmp_path, ABOUT, {"report.md": "shortest"})
    assert sorted(texts(tmp_path).values()) == ["mine", "mine too", "shortest"]
    assert folder.is_edited(tmp_path)


def test_a_folder_without_digests_keeps_its_report_and_an_edited_script(tmp_path):
    for script, expected in (("old\ntoo\n", "new"), ("old\n", "old\n"), ("too\n", "too\n")):
        (tmp_path / folder.ABOUT).unlink(missing_ok=True)
        (tmp_path / "report.md").write_text("# A title.\n\n    old\n    too\n\nIts output:")
        (tmp_path / "repro.py").write_text(script)
        folder.write(tmp_path, ABOUT, {"report.md": "short", "repro.py": "new"})
        assert texts(tmp_path)["repro.py"] == expected
        assert texts(tmp_path)["report.md"].startswith("# A title")
