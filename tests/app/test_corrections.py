"""Stored records in review: they open at once, and no correction is lost."""

import csv
import json
import os
import shutil
import time
from dataclasses import replace
from datetime import datetime

import pytest
from PyQt6.QtWidgets import QFileDialog

from relook import Settings, Status
from relook.archive.analysis import fingerprint
from relook.archive.jobs import Job, run_job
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

    done = relook("analyze", study / "demo.mp4", "--out", study / "out", "--examined-after", 2)
    assert len(read_record(study / "out/demo/earlier").state.marks) == 2 and "earlier" in done.stderr
    assert review_of(study / "out/demo/earlier").videos == (study / "demo.mp4",)


def dismiss_first(folder):
    recording = review_of(folder)
    recording.review.mark(StatusMark(**DISMISSAL))
    recording.close()


def test_no_correction_is_lost_or_misplaced_when_a_recording_is_analysed_again(study, runtime):
    folder = study / "out/demo"
    job, left_open = Job(study / "demo.mp4", folder, Settings(examined_after=2)), review_of(folder)

    def correct_meanwhile(share):
        if not report_in(folder)["marks"]:
            dismiss_first(folder)

    run_job(job, runtime, correct_meanwhile)
    assert len(report_in(folder / "earlier")["marks"]) == 1

    left_open.review.mark(WithdrawalMark(time=5))
    left_open.close()
    assert not read_record(folder).state.marks and report_in(folder)["settings"]["examined_after"] == 2
    assert report_in(folder / "earlier-2")["withdrawal_from"] == 5 and left_open.review.writer.notice

    dismiss_first(folder)
    report = run_job(replace(job, with_video=True), runtime, lambda share: None).report
    assert report["annotated"] and report["findings"][0]["status"] == "dismissed"


def test_an_exported_report_keeps_its_marks_when_it_is_corrected(study):
    dismiss_first(study / "out/demo")
    review_of(study / "out/demo").report_writer(study / "export")()
    exported = review_of(study / "export/demo")
    exported.review.mark(WithdrawalMark(time=5))
    exported.close()
    assert report_in(study / "export/demo")["marks"][:-1] == report_in(study / "out/demo")["marks"] != []


def test_a_report_without_its_journal_keeps_its_estimate_models_and_merges(study):
    folder = study / "out/demo"
    (folder / "events.jsonl").unlink()
    report = report_in(folder) | {"withdrawal_estimated_from": 2.0}
    report["models"].append(report["model"] | {"name": "another", "from": 4.0})
    report["merged_findings"] = [report["findings"].pop() | {"merged_into": 1}]
    (folder / "report.json").write_text(json.dumps(report))
    dismiss_first(folder)
    for key in ("withdrawal_from", "withdrawal_estimated_from", "models", "merged_findings"):
        assert report_in(folder)[key] == report[key]
    assert [row["id"] for row in table(study / "out/findings.csv")] == ["1"]


def test_corrections_yield_to_a_given_withdrawal_and_stay_with_their_release(study, runtime, monkeypatch):
    def opened(withdrawal_from):
        settings = Settings(withdrawal_from=withdrawal_from)
        recording = Recording.open(study / "demo.mp4", lambda: runtime, settings, study / "reviews", Disk())
        while not (recording.analysis.reached or recording.analysis.is_done):
            time.sleep(0.01)
        recording.close()
        return recording

    first = opened(None)
    first.review.mark(WithdrawalMark(time=5))
    first.review.mark(StatusMark(**DISMISSAL))
    first.close()
    state = opened(2).review.record.state
    assert state.withdrawal_from == 2 and len(state.marks) == 1
    monkeypatch.setattr("relook.review.recording.__version__", "99.0")
    assert not opened(2).review.record.state.marks


def test_frame_folders_that_begin_alike_are_told_apart(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        for number in range(60):
            (tmp_path / name / f"{number:03}.bmp").write_text(name if number > 3 else "0")
    assert fingerprint(tmp_path / "a") != fingerprint(tmp_path / "b")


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


def test_two_windows_on_one_plain_video_lose_no_correction(study, app):
    first, second = (review_of(study / "demo.mp4", app.runtime) for _ in range(2))
    app.until(lambda: first.analysis.is_done and second.analysis.is_done)
    first.review.mark(StatusMark(**DISMISSAL))
    first.close()
    second.review.mark(StatusMark(status=Status.DISMISSED, finding=2))
    second.close()
    again = review_of(study / "demo.mp4")
    assert [finding.status for finding in again.review.record.state.findings] == ["dismissed"] * 2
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
            lines[at].replace(b'"event": "', b'"event": "x'),
            b'{"event": "%s", "id": "x"}' % kinds[at].encode(),
        ):
            record = read_record(tmp_path, b"\n".join([*lines[:at], damaged, *lines[at + 1 :]]))
            assert record.screen == whole.screen and len(record.damage) == 1
            assert len(record.frames) == len(whole.frames) - (kinds[at] == "frame")
            assert len(record.state.findings) == 2 - (kinds[at] == "finding")
            assert len(record.state.alerts) == 1 - (kinds[at] == "alert")


def test_a_merged_finding_has_no_card_of_its_own_until_the_reviewer_parts_it(app, study):
    folder = next((study / "out").glob("*/events.jsonl")).parent
    lines = [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]
    first = next(line for line in lines if line["event"] == "finding")
    with (folder / "events.jsonl").open("a") as journal:
        print(json.dumps(first | {"id": 99, "merged_into": first["id"]}), file=journal)
    app.window.replay(folder)
    panel = app.page.panel
    app.until(lambda: panel.findings.cards)
    assert 99 not in panel.findings.cards and not panel.merged.cards
    panel.choose(panel.findings.cards[first["id"]].entry.item)
    app.until(lambda: panel.merged.cards)
    panel.merged.cards[99].buttons["Reopen"].click()
    app.until(lambda: 99 in panel.findings.cards and not panel.merged.cards)
    app.until(lambda: 99 in [finding["id"] for finding in report_in(folder)["findings"]])
