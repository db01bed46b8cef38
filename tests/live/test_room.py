from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from relook import RgbFrame, Settings, View
from relook.live.propagation import propagate_outlines
from relook.live.room import LiveConfig, Phase, Room
from relook.report.annotation import annotate
from relook.review.recording import Recording
from relook.storage.journal import EVENTS, read_record
from relook.storage.writer import Disk
from relook.video.sources import open_video
from scopes import Scope, reports


@pytest.fixture
def scope(runtime, demo_frames, tmp_path):
    with closing(Room(runtime, LiveConfig(tmp_path, Settings(), record_video=True), Disk())) as room:
        yield Scope(room, demo_frames)


def test_only_a_sustained_moving_picture_begins_a_procedure(scope):
    for what, seconds, still in (("outside", 2, 0), ("wall", 0.8, 0), ("outside", 1, 0), ("wall", 3, True)):
        scope.show(what, seconds, still)
        assert scope.room.phase is Phase.WAITING
    scope.show("polyp", 1.6)
    assert scope.room.phase is Phase.INSERTION
    (report,) = reports(scope)
    assert report["findings"][0]["first_seen"] < 0.3 and report["source"]["duration"] < 1.6


@pytest.mark.parametrize(("away", "findings"), [(50, [1]), (61, [0, 1])])
def test_after_a_minute_nothing_carries_over(scope, away, findings):
    scope.show("polyp", 2)
    scope.room.mark(lambda procedure: procedure.start_withdrawal())
    scope.show("outside", 1)
    scope.pause(away - 1)
    scope.show("wall", 2)
    assert scope.room.phase is (Phase.WITHDRAWAL if away < 60 else Phase.INSERTION)
    assert sorted(len(report["findings"]) for report in reports(scope)) == findings


def test_a_picture_left_frozen_on_the_wall_ends_the_procedure_too(scope):
    scope.pictures["red"] = cv2.blur(scope.pictures["wall"], (99, 99))
    scope.show("polyp", 2)
    scope.show("red", 2, still=True)
    assert scope.room.analysed[1].view in (View.WALL_CONTACT, View.BLURRED)
    for _ in range(13):
        scope.pause(4)
        scope.show("red", 1.2, still=True)
    assert scope.room.phase is Phase.WAITING


@pytest.mark.parametrize(("picture", "seconds"), [("wall", 62), ("red", 62), ("wall", 9)])
def test_the_frozen_picture_that_ends_a_procedure_is_not_withdrawal_time(scope, picture, seconds):
    scope.pictures["red"] = cv2.blur(scope.pictures["wall"], (99, 99))
    scope.room.configure(replace(scope.room.config, record_video=False))
    scope.show("wall", 2)
    scope.room.mark(lambda procedure: procedure.start_withdrawal())
    scope.show("wall", 3)
    for _ in range(seconds):
        scope.pause(0.8)
        scope.show(picture, 0.2, still=True)
    assert reports(scope)[0]["withdrawal"]["seconds"] == pytest.approx(3.5, abs=1.1)


def test_the_report_says_when_nothing_or_too_little_was_analysed(scope):
    scope.show("wall", 2.2)
    scope.pause(40)
    scope.show("wall", 2)
    for _ in range(5):
        scope.pause(0.4)
        scope.show("polyp", 0.2)
    scope.show("wall", 2)
    scope.pause(61)
    assert reports(scope)[0]["source"]["damage"] == [
        "nothing was analysed from 2 s to 42 s",
        "too few frames were analysed from 44 s to 47 s",
        "nothing was analysed from 49 s to 110 s",
    ]


def test_treating_does_not_look_like_an_empty_view_in_any_output(scope):
    scope.show("wall", 2)
    frame, watching = scope.room.analysed
    scope.room.mark(lambda procedure: procedure.toggle_treating())
    assert (annotate(frame, watching) != annotate(*scope.room.analysed)).any()
    scope.show("wall", 1)
    folder = scope.room.case.writer.folder
    scope.room.close()
    assert (folder / "frames.jsonl").read_text().count('"treating": true') == 5
    assert "Treating: not analysed at" in (folder / "report.html").read_text()


def test_the_last_procedure_can_be_continued_with_its_video(scope):
    scope.show("polyp", 3)
    folder = scope.room.case.writer.folder
    scope.room.end()
    scope.show("polyp", 4)
    assert scope.room.phase is Phase.ENDED
    scope.room.continue_last()
    scope.show("wall", 3)
    (report,) = reports(scope)
    assert len(report["findings"]) == 1 and report["source"]["duration"] == pytest.approx(9.8, abs=0.3)
    with open_video(folder / "recording.ts") as video:
        assert [frame.time for frame in video][-1] > 9 and not video.damage


def test_events_cut_anywhere_give_what_came_before_and_can_be_taken_up(scope, runtime, demo_frames):
    scope.show("polyp", 4)
    folder, config = scope.room.case.writer.folder, scope.room.config
    scope.room.close()
    whole = (folder / EVENTS).read_bytes()
    for length in np.random.default_rng(0).integers(len(whole) - 9000, len(whole), 5):
        (folder / EVENTS).write_bytes(whole[:length])
        assert len(read_record(folder).frames) == whole[:length].rpartition(b"\n")[0].count(b'"frame"')

    with closing(Room(runtime, config, Disk())) as room:
        room.take_up(folder)
        again = Scope(room, demo_frames)
        again.show("wall", 1)
        assert len(room.procedure.state.findings) == 1
    (report,) = reports(again)
    cut_line, went_on = report["source"]["damage"]
    assert "is damaged" in cut_line and "went on" in went_on


def test_an_earlier_outline_moves_with_the_picture_until_it_is_too_old(scope):
    scope.show("polyp", 1.4)
    analysed, seen = scope.room.analysed
    moved = np.roll(analysed.pixels, 9, 1)
    (outline,) = propagate_outlines(
        seen.outlines, seen.field, analysed, RgbFrame.of(moved, analysed.time + 0.1, 1)
    )
    assert outline.centre - seen.outlines[0].centre == pytest.approx(9, abs=1)
    assert not propagate_outlines(
        seen.outlines, seen.field, analysed, RgbFrame.of(moved, analysed.time + 0.13, 1)
    )


def test_a_failed_analysis_keeps_no_record_open_for_the_next_patient(scope):
    scope.show("wall", 2)
    for what, seconds, is_open in (("wall", 70, True), ("outside", 61, False)):
        for second in range(seconds):
            scope.time += 1
            moving = np.roll(scope.pictures[what], 4 * (second % 2), 0)
            scope.room.pass_unanalysed(RgbFrame.of(moving, scope.time))
        assert (scope.room.procedure is not None) == is_open
    scope.pause(1000)
    scope.room.continue_last()
    assert scope.room.procedure is None


def test_a_procedure_opens_without_its_ruined_video(scope):
    scope.show("polyp", 3)
    scope.room.case.save()
    folder = scope.room.case.writer.folder
    reports(scope)
    (folder / "recording.ts").write_bytes(bytes(9999))
    recording = Recording.open(folder, None, Settings(), folder, Disk())
    assert not recording.videos and len(recording.review.record.state.findings) == 1
