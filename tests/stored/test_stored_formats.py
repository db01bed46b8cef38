"""Each folder here holds what one release stored, from the demo clip. Add folders; never change one."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from relook import Settings, Status
from relook.procedure.events import StatusMark
from relook.report.document import report_json
from relook.report.page import render_page
from relook.review.recording import Recording
from relook.storage.journal import read_record
from relook.storage.writer import Disk
from relook_app.preferences import load_preferences, settings_path
from relook_assets import DEMO_CLIP

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/events.jsonl"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def assert_holds_all_of(stored, record):
    report = json.loads(json.dumps(report_json(record, stored["source"]["name"])))
    report["source"] = {key: report["source"][key] for key in stored["source"]}
    stored = stored | {"version": report["version"]}
    for key in ("withdrawal_from", "unseen_stretches_from"):  # 0.2.0 left these unrounded
        stored[key] = round(stored[key], 4)
    assert {key: report[key] for key in stored} == stored
    items = *record.state.findings, *record.state.alerts
    assert stored["alerts"] and all(len(item.thumbnail.jpeg()) > 5000 and item.outline for item in items)


@each_release
def test_a_procedure_opens_whole(release):
    assert_holds_all_of(json.loads((release / "report.json").read_text()), read_record(release))


@each_release
def test_the_first_line_of_any_kind_may_be_damaged(release, tmp_path):
    lines, whole = (release / "events.jsonl").read_text().splitlines(), read_record(release)
    kinds = [json.loads(line)["event"] for line in lines]
    shutil.copy(release / "report.json", tmp_path)
    for at in map(kinds.index, set(kinds)):
        (tmp_path / "events.jsonl").write_text("\n".join([*lines[:at], lines[at][:20], *lines[at + 1 :]]))
        record = read_record(tmp_path)
        assert "is damaged" in render_page(record, report_json(record, "demo"))
        assert (record.screen, record.method) == (whole.screen, whole.method)
        assert record.state.findings == whole.state.findings


@each_release
def test_a_procedure_takes_a_correction_and_keeps_the_rest(release, tmp_path):
    folder = shutil.copytree(release, tmp_path / "procedure")
    recording = Recording.open(folder, None, Settings(), tmp_path, Disk())
    recording.review.mark(StatusMark(status=Status.DISMISSED, finding=1))
    recording.review.undo()
    recording.close()
    assert (folder / "events.jsonl").read_bytes().startswith((release / "events.jsonl").read_bytes())
    assert_holds_all_of(json.loads((release / "report.json").read_text()), read_record(folder))


@pytest.mark.parametrize(
    "release", [one for one in RELEASES if (one / "analyzed").is_dir()], ids=lambda one: one.name
)
def test_the_output_of_analyze_opens_whole_and_takes_corrections(release, tmp_path):
    out = shutil.copytree(release / "analyzed", tmp_path / "out")
    stored, frames = (
        json.loads((out / "demo/report.json").read_text()),
        (out / "demo/frames.jsonl").read_text(),
    )
    shutil.copy(DEMO_CLIP, tmp_path / "demo.mp4")  # another recording has taken the listed name
    recording = Recording.open(out / "demo", None, Settings(), tmp_path, Disk())
    assert not recording.videos
    assert_holds_all_of(stored, recording.review.record)

    recording.review.mark(StatusMark(status=Status.DISMISSED, finding=1))
    recording.close()
    rows = csv.DictReader((out / "findings.csv").read_text("utf-8-sig").splitlines())
    assert [row["status"] for row in rows] == ["dismissed", "examined"]
    for before, after in zip(
        frames.splitlines(), (out / "demo/frames.jsonl").read_text().splitlines(), strict=True
    ):
        assert json.loads(before) == json.loads(after)


@each_release
def test_settings_open_whole(release):
    settings_path().parent.mkdir(parents=True)
    shutil.copy(release / "settings.json", settings_path())
    preferences, complaint = load_preferences()
    stored = json.loads((release / "settings.json").read_text())
    assert not complaint and preferences.model_dump(mode="json", include=set(stored)) == stored
