"""Each folder here holds what one release stored, from the demo clip. Add folders; never change one."""

import json
import shutil
from pathlib import Path

import pytest

from relook.record.events import read_events
from relook.report.page import render_page
from relook_app.preferences import load_preferences, settings_path

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/events.jsonl"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_a_procedure_opens_whole(release):
    stored = json.loads((release / "report.json").read_text())
    history = read_events(release).history
    report = json.loads(json.dumps(history.report(stored["source"]["name"]).to_json()))
    del stored["version"]
    for key in ("withdrawal_from", "unseen_stretches_from"):  # 0.2.0 left these unrounded
        stored[key] = round(stored[key], 4)
    assert {key: report[key] for key in stored} == stored
    assert stored["alerts"] and all(finding.portrait.jpeg() for finding in history.ledger.findings)


def test_the_first_line_of_any_kind_may_be_damaged(release, tmp_path):
    start, *lines = (release / "events.jsonl").read_text().splitlines()
    kinds = [json.loads(line)["event"] for line in lines]
    for at in map(kinds.index, set(kinds)):
        (tmp_path / "events.jsonl").write_text(
            "\n".join([start, *lines[:at], lines[at][:20], *lines[at + 1 :]])
        )
        report = read_events(tmp_path).history.report("demo")
        assert "is damaged" in render_page(report)
        assert len(report.findings) == len(read_events(release).history.ledger.findings)


def test_settings_open_whole(release):
    settings_path().parent.mkdir(parents=True)
    shutil.copy(release / "settings.json", settings_path())
    preferences, complaint = load_preferences()
    stored = json.loads((release / "settings.json").read_text())
    assert not complaint and preferences.model_dump(mode="json", include=set(stored)) == stored
