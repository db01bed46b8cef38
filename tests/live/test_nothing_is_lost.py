"""A live record and its video, when the disk or the folder fails."""

import json
import os
import shutil
import threading
import time
from contextlib import closing

import pytest

from relook import Settings
from relook.live.room import LiveConfig, Room
from relook.perception import thumbnail
from relook.review.cursor import Cursor
from relook.review.recording import Recording
from relook.storage.writer import Disk
from scopes import Scope, reports


@pytest.fixture
def scope(runtime, demo_frames, tmp_path):
    config = LiveConfig(tmp_path / "procedures", Settings(), record_video=True)
    with closing(Room(runtime, config, Disk())) as room:
        yield Scope(room, demo_frames)


def settle(scope):
    """Wait for the disk and the encoder, which a real source's pace would leave time for."""
    scope.room.disk.flush()
    while (recorder := scope.room.case and scope.room.case.recorder) and not recorder._frames.empty():
        time.sleep(0.01)
    time.sleep(0.1)
    scope.room.disk.flush()


def no_space(*_):
    raise OSError(28, "No space left on device")


def assert_replay_shows_the_polyp(scope, folder):
    recording = Recording.open(folder, None, Settings(), folder, Disk())
    finding = recording.review.record.state.findings[-1]
    with recording.open_video() as video:
        cursor = Cursor(video)
        cursor.go_to(finding.last_seen - recording.video_from)
    assert cursor.frame.time + recording.video_from == pytest.approx(finding.last_seen, abs=0.01)
    errors = {name: abs(cursor.frame.rgb().astype(int) - one).mean() for name, one in scope.pictures.items()}
    assert min(errors, key=errors.get) == "polyp"


@pytest.mark.parametrize("deleted", ["the folder", "every procedure", "the journal"])
def test_a_deleted_record_is_written_again_and_the_report_names_the_lost_video(scope, deleted):
    scope.show("wall", 3)
    scope.room.snapshot(lambda words: None)
    settle(scope)
    writer = scope.room.case.writer
    if deleted == "the journal":
        (writer.folder / "events.jsonl").unlink()
    else:
        shutil.rmtree(writer.folder if deleted == "the folder" else writer.folder.parent)
    scope.show("wall", 1)
    settle(scope)
    assert "was deleted" in writer.notice
    scope.show("polyp", 2)
    (report,) = reports(scope)
    assert report["source"]["frames"] == 30 and len(list(writer.folder.glob("snapshot-*.png"))) == 1
    assert any("video up to" in what for what in report["source"]["damage"]) == (deleted != "the journal")
    assert_replay_shows_the_polyp(scope, writer.folder)


def test_a_disk_that_is_full_at_the_end_loses_nothing_once_space_is_freed(scope, monkeypatch):
    scope.room.configure(LiveConfig(scope.room.config.archive, Settings()))
    scope.show("wall", 2)
    settle(scope)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        scope.show("polyp", 2)
        scope.room.end()
        scope.room.disk.flush()
        (writer,) = scope.room.disk.unsaved
        assert writer.fault == "No space left on device"
    for _ in range(3000):  # nothing asks it to try again
        time.sleep(0.01 * (not writer.is_finished))
    report = json.loads((writer.folder / "report.json").read_text())
    assert (report["source"]["frames"], len(report["findings"]), report["source"]["damage"]) == (20, 1, [])


def test_a_record_and_its_video_start_as_soon_as_there_is_a_folder(scope, tmp_path):
    scope.room.config.archive.write_text("a file is in the way")
    scope.show("wall", 3)
    settle(scope)
    (writer,) = scope.room.disk.unsaved
    writer.move_to(tmp_path / "elsewhere")
    settle(scope)
    scope.show("wall", 1)
    scope.show("polyp", 2)
    scope.room.close()
    report = json.loads((writer.folder / "report.json").read_text())
    assert writer.folder.parent.name == "elsewhere" and report["source"]["frames"] == 30
    assert report["source"]["damage"] == ["its video lacks 0 s to 3 s: its folder cannot be made"]
    assert_replay_shows_the_polyp(scope, writer.folder)


@pytest.mark.parametrize("full_from", [0, 2])
def test_the_video_keeps_its_times_after_a_late_start_or_a_restart(scope, monkeypatch, full_from):
    usage = shutil.disk_usage(".")._replace(free=10**6)
    scope.show("wall", full_from)
    settle(scope)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: usage)
        scope.show("wall", 4)
        settle(scope)
    scope.show("wall", 1)
    scope.show("polyp", 2)
    scope.show("wall", 1)
    folder = scope.room.case.writer.folder
    (lack,) = reports(scope)[0]["source"]["damage"]
    assert lack.startswith(f"its video lacks {full_from} s to") and lack.endswith("the disk is nearly full")
    assert_replay_shows_the_polyp(scope, folder)


def test_no_picture_is_encoded_on_the_analysis_thread(scope, monkeypatch):
    threads, encode = set(), thumbnail.encode_image
    monkeypatch.setattr(
        thumbnail, "encode_image", lambda *given: threads.add(threading.get_ident()) or encode(*given)
    )
    scope.show("polyp", 2)
    scope.show("wall", 3)
    assert reports(scope)[0]["alerts"] and threads and threading.get_ident() not in threads
