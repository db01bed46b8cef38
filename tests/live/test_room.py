import json
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import cv2
import numpy as np
import pytest

from clips import EXAMINING, HEALTHY
from flights import fly, glimpse
from relook import RgbFrame, Settings, View
from relook.findings.ledger import Ledger
from relook.findings.records import Status
from relook.live.carrying import carried
from relook.live.room import LiveConfig, Phase, Room
from relook.perception.thumbnail import Thumbnail
from relook.record import journal
from relook.record.events import EVENTS, Changes, read_events, start_event
from relook.report.annotation import annotate
from relook.review.recording import Recording
from relook.video.sources import open_video


class Scope:
    """Shows a room five frames a second, as fast as it takes them."""

    def __init__(self, room, demo_frames):
        self.room, self.time = room, 0.0
        small = [
            cv2.resize(demo_frames[i], (640, 360), interpolation=cv2.INTER_AREA) for i in (HEALTHY, EXAMINING)
        ]
        self.pictures = dict(zip(("wall", "polyp", "outside"), [*small, small[0] * 0], strict=True))

    def show(self, what, seconds, still=False):
        for step in range(round(seconds * 5)):
            self.time += 0.2
            frame = RgbFrame.of(np.roll(self.pictures[what], 0 if still else 4 * (step % 2), 0), self.time)
            if self.room.case:
                self.room.case.record_frame(frame)
            self.room.analyse(frame)

    def pause(self, seconds):
        self.time += seconds
        self.room.pass_time(self.time)


@pytest.fixture
def scope(runtime, demo_frames, tmp_path):
    with closing(Room(runtime, LiveConfig(tmp_path, Settings(), record_video=True))) as room:
        yield Scope(room, demo_frames)


def reports(scope):
    scope.room.close()
    return [json.loads(p.read_text()) for p in sorted(scope.room.arrangement.archive.glob("*/report.json"))]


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
    assert scope.room.analysed[1].view is View.WALL_CONTACT
    for _ in range(13):
        scope.pause(4)
        scope.show("red", 1.2, still=True)
    assert scope.room.phase is Phase.WAITING


@pytest.mark.parametrize(("picture", "seconds"), [("wall", 62), ("red", 62), ("wall", 9)])
def test_the_frozen_picture_that_ends_a_procedure_is_not_withdrawal_time(scope, picture, seconds):
    scope.pictures["red"] = cv2.blur(scope.pictures["wall"], (99, 99))
    scope.room.rearrange(replace(scope.room.arrangement, record_video=False))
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
    folder = scope.room.case.record.folder
    scope.room.close()
    assert (folder / "frames.jsonl").read_text().count('"treating": true') == 5
    assert "Treating: not analysed at" in (folder / "report.html").read_text()


def test_the_last_procedure_can_be_continued_with_its_video(scope):
    scope.show("polyp", 3)
    folder = scope.room.case.record.folder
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
    folder, arrangement = scope.room.case.record.folder, scope.room.arrangement
    scope.room.close()
    whole = (folder / EVENTS).read_bytes()
    for length in np.random.default_rng(0).integers(len(whole) - 9000, len(whole), 5):
        (folder / EVENTS).write_bytes(whole[:length])
        assert len(read_events(folder).history.frames) == whole[:length].rpartition(b"\n")[0].count(
            b'"frame"'
        )

    with closing(Room(runtime, arrangement)) as room:
        room.take_up(folder)
        again = Scope(room, demo_frames)
        again.show("wall", 1)
        assert len(room.procedure.findings) == 1
    (report,) = reports(again)
    assert len(report["source"]["damage"]) == 1 and "went on" in report["source"]["damage"][0]


def test_a_damaged_line_loses_no_other_finding_or_alert(tmp_path):
    procedure = fly([*glimpse(0.8), *glimpse(-0.8), *glimpse(0.8j)], [0.8, -0.8, 0.8j])
    pictured = [replace(record, portrait=Thumbnail.blank(1)) for record in procedure.ledger.records]
    ledger, changes = Ledger(tuple(pictured[:3]), tuple(pictured[3:])), Changes(Ledger())
    events = [start_event(datetime.now()), *changes.of_records(ledger)]
    ledger.settle(2, Status.EXAMINED, 20)
    events += changes.of_records(ledger)
    for damaged, event in enumerate(events[1:7], 1):
        lines = [json.dumps(one)[: 30 if at == damaged else None] for at, one in enumerate(events)]
        (tmp_path / EVENTS).write_text("\n".join(lines))
        history = read_events(tmp_path).history
        kept = history.ledger
        assert len(kept.records) == (6 if event["id"] == 2 else 5) and len(history.damage) == 1
        assert kept.finding(2).status is Status.EXAMINED and kept.finding(2).portrait.jpeg()
        assert kept.next_finding == 4
        for alert in kept.alerts:
            kept.answer(alert.id, Status.DISMISSED, 30)
        assert not any(alert.is_open for alert in kept.alerts)


def test_events_that_a_full_disk_refused_are_written_later(scope, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(journal, "open_private", full)
        scope.show("polyp", 3)
        scope.room._disk.submit(int).result()
        assert scope.room.case.record.fault == "No space left on device"
    scope.show("polyp", 1)
    (report,) = reports(scope)
    assert report["source"]["frames"] == 20 and len(report["findings"]) == 1


def test_an_earlier_outline_moves_with_the_picture_until_it_is_too_old(scope):
    scope.show("polyp", 1.4)
    analysed, seen = scope.room.analysed
    moved = np.roll(analysed.pixels, 9, 1)
    (outline,) = carried(seen.outlines, seen.field, analysed, RgbFrame.of(moved, analysed.time + 0.1, 1))
    assert outline.centre - seen.outlines[0].centre == pytest.approx(9, abs=1)
    assert not carried(seen.outlines, seen.field, analysed, RgbFrame.of(moved, analysed.time + 0.13, 1))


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
    folder = scope.room.case.record.folder
    reports(scope)
    (folder / "recording.ts").write_bytes(bytes(9999))
    recording = Recording.open(folder, None, Settings())
    assert recording.video is None and len(recording.review.history.ledger.findings) == 1
