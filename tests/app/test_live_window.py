import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtWidgets import QApplication

from clips import HEALTHY, write_clip
from relook.live.loopback import LoopbackStream
from relook.report.style import OUTLINE_COLOUR
from relook.storage.journal import read_record
from relook.storage.video import first_frame_time
from relook.video.sources import open_video
from relook_app.preferences import Preferences, load_preferences, settings_path
from windows import Driver


@pytest.fixture
def stream(small_demo):
    with closing(LoopbackStream(small_demo)) as served:
        yield served


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def test_a_whole_procedure_with_a_stall_and_a_restart(app, stream, small_demo):
    app.window.go_live(stream.address)
    live = app.page
    live.check.done.click()
    live.record_video.click()
    app.until_phase("Insertion")
    app.until(lambda: app.shows(OUTLINE_COLOUR))
    app.until(lambda: live.panel.alert.cards)
    assert app.sounds[0] == "finding" and "Recording" in live.recording.text()
    app.press("W")
    app.until_phase("Withdrawal")
    assert list(live.panel.on_the_way_in.cards) == [1] and live.phase.timer.isVisible()

    stream.is_stalled = True
    app.until_state("No signal")
    stream.is_stalled = False
    app.until_state("Analysing")
    stream.close()
    app.until_state("No signal")
    assert live.view.scene.frame is None and 1 in live.panel.on_the_way_in.cards
    with closing(LoopbackStream(small_demo, port=stream.port)):
        app.until_state("Analysing")
        app.press("T")
        app.until_phase("Treating")
        assert live.view.scene.status.banner == "Treating" and not live.phase.timer.isVisible()
        analysed = live.assistant.frames_analysed
        app.until(lambda: live.assistant.frames_analysed > analysed + 1)  # or the treatment has no length
        app.press("U")
        app.until_phase("Withdrawal")
        app.press("S")
        app.press("O")
        assert app.page is live and QApplication.activeModalWidget() is None
        folder = live.assistant.status.folder
        app.press("X")
        app.until(lambda: live.assistant.status.last_report)
        app.until_state("Analysis off")

    report = report_in(folder)
    # The key may have been pressed on the very frame that raised the alert.
    assert report["withdrawal_from"] >= report["alerts"][0]["raised_at"] and len(report["treatments"]) == 1
    assert len(list(folder.glob("snapshot-*.png"))) == 1
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))

    app.window.replay(folder)
    card = app.page.panel.on_the_way_in.cards[1]
    app.qtbot.mouseClick(card, Qt.MouseButton.LeftButton)
    app.until(lambda: app.shows(OUTLINE_COLOUR))
    card.buttons["Dismiss"].click()
    app.window.replay(folder / "recording.ts")
    app.window.replay(folder)
    assert "Dismissed" in app.page.panel.on_the_way_in.cards[1].detail.text()
    assert report_in(folder)["findings"][0]["status"] == "dismissed"


def test_slow_and_failed_analysis_are_shown_while_the_picture_goes_on(app, stream):
    def picture_goes_on():
        index = app.page.view.scene.frame.index
        app.until(lambda: app.page.view.scene.frame.index > index + 3)

    app.runtime.meddle = lambda logits: time.sleep(0.2) or logits
    app.window.go_live(stream.address)
    app.until_state("Cannot keep up")
    app.until(lambda: "of frames are analysed" in app.page.notice.text())
    picture_goes_on()
    app.runtime.meddle = lambda logits: logits * np.nan
    app.until_state("Analysis failed")
    picture_goes_on()
    app.runtime.meddle = lambda logits: logits
    app.until_state("Analysing")


def test_a_very_slow_analysis_never_passes_for_a_working_one(app, stream):
    app.runtime.meddle = lambda logits: time.sleep(0.7) or logits
    app.window.go_live(stream.address)
    app.until(lambda: app.page.assistant.frames_analysed >= 3)
    states = set()
    app.until(lambda: states.add(app.page.state.text()) or app.page.assistant.frames_analysed >= 5)
    assert states == {"Cannot keep up"}


def test_a_full_disk_stops_the_video_and_not_the_assistant(app, stream, monkeypatch):
    app.window.context.preferences.record_video = True
    app.window.go_live(stream.address)
    app.until(lambda: app.page.assistant.status.is_recording)
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=10**6))
    app.until(lambda: "recording has stopped: the disk is nearly full" in app.page.notice.text())
    assert not app.page.recording.isVisible()
    app.until(lambda: app.page.panel.findings.cards)


def test_the_room_check_corrects_the_field_tests_the_pedal_and_is_remembered(app, stream, qtbot):
    app.window.go_home()
    app.page.source.setEditText(f" {stream.address} ")
    app.page.start.click()
    live = app.page
    app.until_state("Ready to check")
    live.check.pedal.click()
    for key, meaning in (("X", "X: End the procedure"), ("B", "B: does nothing")):
        app.press(key)
        assert live.check.hint.text().startswith(meaning)
    live.check.sound.click()
    assert app.sounds == ["finding"]

    live.check.correct.click()
    app.until(lambda: live.view.scene.frame)
    corners = [
        QPoint(*map(round, at)) for at in live.view.to_widget(np.array([(300, 60), (560, 300)]), (640, 360))
    ]
    qtbot.mousePress(live.view, Qt.MouseButton.LeftButton, pos=corners[0])
    qtbot.mouseRelease(live.view, Qt.MouseButton.LeftButton, pos=corners[1])
    app.until(
        lambda: (
            (seen := live.view.scene.observation) and np.allclose(seen.field.box, (300, 60, 560, 300), atol=4)
        )
    )
    assert not live.is_in_procedure
    live.check.done.click()
    app.until_phase("Insertion")
    saved = load_preferences()[0]
    assert saved.source == stream.address and saved.sources[stream.address].checked


def test_a_killed_procedure_is_offered_and_lacks_at_most_two_seconds(qtbot, runtime, stream):
    saved = Preferences(record_video=True)
    saved.save()
    command = [sys.executable, "-m", "relook_app", "live", stream.address, "--model", "fast"]
    with subprocess.Popen(command) as running:
        try:
            qtbot.waitUntil(
                lambda: any(b'"alert"' in p.read_bytes() for p in saved.folder.glob("*/events.jsonl")),
                timeout=60_000,
            )
            (folder,) = saved.folder.iterdir()
            assert not Driver(qtbot, runtime).window.offer._waiting, "it is still running"
            lasted = time.time() - datetime.fromisoformat(read_record(folder).start.started).timestamp()
        finally:
            running.kill()
    stored, first = read_record(folder), first_frame_time(folder / "recording.ts")
    with open_video(folder / "recording.ts") as video:
        times = [first + frame.time for frame in video]
    # The procedure's clock starts a second before its record does.
    assert times[0] < 0.2 and min(times[-1], stored.timeline.end) > lasted + 1 - 2

    app = Driver(qtbot, runtime)
    app.window.go_home()
    assert app.window.offer.isVisible()
    app.window.offer.review.click()
    assert 1 in app.page.panel.findings.cards and "Relook stopped" in app.page.notice.text()
    assert report_in(folder)["alerts"][0]["kind"] == "missed_polyp"
    app.window.close()


def test_a_password_reaches_no_title_message_or_file(app, stream):
    app.window.go_live(f"http://nurse:s3cret@127.0.0.1:{stream.port}/video?token=s3cret")
    app.until(lambda: app.page.assistant.capture.fault)
    app.until_state("No signal")
    texts = app.window.windowTitle(), app.page.source.text(), app.page.view.scene.status.banner
    assert all("s3cret" not in text for text in (*texts, settings_path().read_text()))
    app.window.go_home()
    app.page.start.click()
    app.until(lambda: "type it again" in app.page.notice.text())


def test_a_picture_frozen_for_over_15_seconds_is_a_warning(app, demo_frames, tmp_path):
    still = write_clip(tmp_path / "still.mp4", [demo_frames[HEALTHY][::2, ::2]] * 10, 5)
    with closing(LoopbackStream(still, speed=4)) as stream:
        app.window.go_live(stream.address)
        app.until(lambda: "has not moved" in app.page.view.scene.status.banner)
        assert app.page.state.text() == "Frozen picture" and app.page.assistant.status.unchanged_for > 15
