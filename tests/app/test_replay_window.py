import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent
from PyQt6.QtWidgets import QFileDialog

import relook
from clips import read_clip
from relook.images import read_image
from relook.report.style import ALERT_COLOUR, OUTLINE_COLOUR


@pytest.fixture
def analysed(app, small_demo):
    app.window.replay(small_demo)
    app.press("Space")
    app.until(lambda: app.page.recording.analysis.is_done and len(app.page.panel.findings.cards) == 2)
    return app.page


def seek(app, to):
    app.page.seek(to)
    app.until(lambda: -1e-3 <= to - app.page.time < 1 / 15)
    app.page.refresh()


def save_as(app, path):
    dialog = app.window.findChildren(QFileDialog)[-1]
    assert not dialog.isModal()
    dialog.fileSelected.emit(str(path))
    dialog.close()
    app.until(lambda: path.exists() and app.page.message.text().endswith("saved"))


def test_playing_shows_and_sounds_an_alert_that_the_user_can_dismiss(app, small_demo):
    app.window.replay(small_demo)
    app.until(lambda: app.page.panel.alert.cards)
    app.press("Space")
    app.until_state("Paused")
    card = app.page.panel.alert.cards[1]
    assert card.title.text() == "Possible polyp 1, seen briefly" and app.sounds[0] == "finding"
    assert "o'clock" in card.detail.text() and app.shows(ALERT_COLOUR)
    assert "not checked" in app.page.phase.hint.text() and "fast on openvino" in app.page.runtime.text()

    app.press("D")
    assert not app.page.panel.alert.cards and not app.shows(ALERT_COLOUR)
    assert "Dismissed" in app.page.panel.findings.cards[1].detail.text()
    app.press("U")
    assert app.page.panel.alert.cards
    app.press("W")
    assert app.page.phase.phase.text() == "Withdrawal" and app.page.panel.on_the_way_in.cards


def test_seeking_invents_nothing_and_agrees_with_analyze(app, analysed, small_demo):
    *_, last = everything = list(relook.analyze(small_demo))
    for seen in np.random.default_rng(0).choice(everything, 12):
        seek(app, seen.time)
        assert [o.box for o in analysed.seen.outlines] == [o.box for o in seen.outlines]
        assert [a.id for a in analysed.seen.open_alerts] == [a.id for a in seen.open_alerts]
    assert (analysed.review.record.state.findings, analysed.review.record.state.alerts) == (
        last.findings,
        last.alerts,
    )


def test_stepping_and_speed(app, analysed):
    seek(app, 4)
    for key, frames in (("Right", 61), ("Left", 60), ("Left", 59)):
        app.press(key)
        app.until(lambda frames=frames: analysed.time == pytest.approx(frames / 15))
    for key in ("Up", "Up", "Up", "Space"):
        app.press(key)
    app.until(lambda: analysed.playback.is_at_end)
    assert analysed.speed.text() == "8\u00d7"
    app.press("R")
    app.until(lambda: analysed.time < 4)


def test_a_click_jumps_to_a_finding_which_can_be_corrected_and_exported(app, analysed, qtbot, tmp_path):
    finding = analysed.review.record.state.findings[1]
    qtbot.mouseClick(
        analysed.timeline,
        Qt.MouseButton.LeftButton,
        pos=analysed.timeline.area_of(finding).center().toPoint(),
    )
    app.until(lambda: analysed.time == pytest.approx(finding.thumbnail.time) and app.shows(OUTLINE_COLOUR))
    app.press("H")
    assert analysed.state.text() == "Overlay hidden" and not app.shows(OUTLINE_COLOUR)
    app.press("H")

    app.press("S")
    save_as(app, tmp_path / "shot.png")
    assert read_image(tmp_path / "shot.png").shape[1::-1] == tuple(finding.thumbnail.field.size)
    card = analysed.panel.findings.cards[2]
    card.buttons["Clip…"].click()
    save_as(app, tmp_path / "clip.mp4")
    assert len(read_clip(tmp_path / "clip.mp4")) > 15 * (finding.last_seen - finding.first_seen)

    card.buttons["Dismiss"].click()
    analysed.export_report(tmp_path)
    app.until((tmp_path / "demo/report.json").exists)
    report = json.loads((tmp_path / "demo/report.json").read_text())
    assert [finding["status"] for finding in report["findings"]] == ["missed", "dismissed"]


def test_what_was_not_analysed_looks_unlike_nothing_found(app, small_demo):
    released, answers = threading.Event(), iter(range(20))
    app.runtime.meddle = lambda logits: (
        logits if next(answers, None) is not None else released.wait() * logits * np.nan
    )
    app.window.replay(small_demo)
    app.until(lambda: "cannot keep up" in app.page.notice.text())
    app.page.seek(9)
    app.until_state("Not analysed")
    released.set()
    app.until_state("Analysis failed")
    assert not app.shows(OUTLINE_COLOUR)


def test_a_dropped_file_opens_and_is_remembered_and_a_bad_one_changes_nothing(app, small_demo, tmp_path):
    def drop(path):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path))])
        how = Qt.DropAction.CopyAction, data, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        app.window.dropEvent(QDropEvent(QPointF(), *how))

    drop(small_demo)
    playing = app.page
    (tmp_path / "<b>notes.mp4").write_text("no video")
    drop(tmp_path / "<b>notes.mp4")
    app.until(lambda: "<b>notes.mp4: not a video" in playing.notice.text())
    assert app.page is playing

    app.window.go_home()
    assert app.page.recent.count() == 1
    app.page.recent.itemClicked.emit(app.page.recent.item(0))
    assert app.window.windowTitle().startswith("demo.mp4")


def test_a_long_list_keeps_its_older_findings_a_click_or_a_jump_away(app, analysed):
    state, cards = analysed.review.record.state, analysed.panel.findings
    few = state.findings
    many = (*few, *(replace(few[1], id=number) for number in range(3, 101)))
    for unfold in (cards.earlier.click, lambda: analysed.panel.choose(few[0])):
        state.findings = many
        analysed.refresh()
        assert min(cards.cards) == 71 and cards.earlier.text() == "Show 70 earlier"
        unfold()
        analysed.refresh()
        assert len(cards.cards) == 100 and not cards.earlier.isVisible()
        state.findings = few
        analysed.refresh()
