"""Stored records in review: they open at once, and no correction is lost."""

import csv
import json
import os
import shutil
import time
from datetime import datetime

import pytest
from PyQt6.QtWidgets import QFileDialog

from relook import Settings, Status
from relook.procedure.events import StatusMark, WithdrawalMark
from relook.report.style import OUTLINE_COLOUR
from relook.review.recording import Recording
from relook.storage.journal import read_record
from relook.storage.writer import Disk

DISMISSAL = {"status": Status.DISMISSED, "finding": 1}


@pytest.fixture(scope="module")
def analysed_once(tmp_path_factory, small_demo, relook):
    folder = tmp_path_factory.mktemp("study")
    relook("analyze", shutil.copy(small_demo, folder), "--out", folder / "out")
    return folder


@pytest.fixture
def study(analysed_once, tmp_path):
    """A video and its reports, moved together since."""
    return shutil.copytree(analysed_once, tmp_path / "study")


def review_of(path, runtime=None, **options):
    return Recording.open(
        path, runtime and (lambda: runtime), Settings(), path.parent / "reviews", Disk(), **options
    )


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_the_output_of_analyze_opens_without_analysing_and_corrections_reach_the_tables(app, study, relook):
    app.runtime.meddle = lambda logits: 1 / 0
    app.window.replay(study / "out/demo")
    card = app.page.panel.findings.cards[1]
    app.page.panel.choose(card.entry.item)
    app.until(lambda: app.shows(OUTLINE_COLOUR))
    card.buttons["Dismiss"].click()
    app.press("W")
    app.window.go_home()

    for is_run_again in (False, True):
        if is_run_again:
            assert "done before" in relook("analyze", study / "demo.mp4", "--out", study / "out").stderr
        (row,) = table(study / "out/inputs.csv")
        assert row["open_alerts"] == "0" and float(row["withdrawal_seconds"]) > 5
        assert [row["status"] for row in table(study / "out/findings.csv")] == ["dismissed", "examined"]
    for mark in report_in(study / "out/demo")["marks"]:
        assert abs(datetime.fromisoformat(mark["made_at"]).timestamp() - time.time()) < 600
    assert "possible polyp 1 was marked as dismissed" in (study / "out/demo/report.html").read_text("utf-8")

    relook("analyze", study / "demo.mp4", "--out", study / "out", "--examined-after", 2)
    assert len(read_record(study / "out/demo/earlier").state.marks) == 2


def test_another_recording_under_the_same_name_is_not_shown(study):
    assert review_of(study / "out/demo").videos == (study / "demo.mp4",)
    (study / "demo.mp4").write_bytes((study / "demo.mp4").read_bytes()[:-5000])
    assert not review_of(study / "out/demo").videos


def test_two_reviewers_lose_neither_s_marks_nor_undo_them(study):
    first, second = review_of(study / "out/demo"), review_of(study / "out/demo")
    first.review.mark(WithdrawalMark(time=5))
    second.review.mark(StatusMark(**DISMISSAL))
    second.review.mark(StatusMark(status=Status.DISMISSED, finding=2))
    assert second.review.undo()
    first.close()
    second.close()
    report = report_in(study / "out/demo")
    assert report["withdrawal_from"] == 5 and not report["unseen_stretches_checked"]
    assert [finding["status"] for finding in report["findings"]] == ["dismissed", "examined"]
    assert not review_of(study / "out/demo").review.undo()


@pytest.mark.parametrize("is_finished", [True, False])
def test_corrections_to_a_plain_video_are_there_next_time(study, app, is_finished):
    def analysed_up_to(recording, seconds):
        app.until(lambda: recording.analysis.is_done or recording.analysis.reached > seconds)
        return recording

    recording = analysed_up_to(review_of(study / "demo.mp4", app.runtime), 99 if is_finished else 5)
    recording.review.mark(StatusMark(**DISMISSAL))
    recording.close()
    again = review_of(study / "demo.mp4", app.runtime)
    assert (again.analysis is None) == (recording.review.record.end is not None)
    findings = (analysed_up_to(again, 99) if again.analysis else again).review.record.state.findings
    assert [finding.status for finding in findings] == ["dismissed", "examined"]
    again.close()


def test_an_unsaved_correction_warns_refuses_one_close_and_can_go_elsewhere(
    app, study, tmp_path, monkeypatch
):
    def fsync(descriptor):
        if not (tmp_path / "usb").exists():
            raise OSError(28, "No space left on device")

    app.window.replay(study / "out/demo")
    monkeypatch.setattr(os, "fsync", fsync)
    app.page.review.mark(StatusMark(**DISMISSAL))
    warning = app.window.unsaved
    app.until(lambda: warning.isVisible() and "No space left" in warning.text.text())
    assert not app.window.close() and app.window.isVisible() and "will lose it" in warning.text.text()

    warning.choose.click()
    dialog = app.window.findChildren(QFileDialog)[-1]
    dialog.fileSelected.emit(str(tmp_path / "usb"))
    dialog.close()
    app.until(lambda: not warning.isVisible() and (tmp_path / "usb/demo/report.json").exists())
    assert report_in(tmp_path / "usb/demo")["findings"][0]["status"] == "dismissed" and app.window.close()


def test_any_damaged_line_costs_only_what_it_held(study, tmp_path):
    whole, lines = (
        read_record(study / "out/demo"),
        (study / "out/demo/events.jsonl").read_bytes().splitlines(),
    )
    kinds = [json.loads(line)["event"] for line in lines]
    for at in map(kinds.index, set(kinds)):
        for damaged in (
            lines[at][:25],
            b"\xff\0" * 9,
            b"[]",
            b'{"event": "%s", "id": "x"}' % kinds[at].encode(),
        ):
            record = read_record(tmp_path, b"\n".join([*lines[:at], damaged, *lines[at + 1 :]]))
            assert record.screen == whole.screen and len(record.damage) == 1
            assert len(record.frames) == len(whole.frames) - (kinds[at] == "frame")
            assert len(record.state.findings) == 2 - (kinds[at] == "finding")
            assert len(record.state.alerts) == 1 - (kinds[at] == "alert")
