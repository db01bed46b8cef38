import json
import sys
from itertools import pairwise

import pytest
from PyQt6.QtGui import QKeySequence

from flights import Leg, frames, glimpse, new_procedure
from relook import Observation, View
from relook_app.actions import Action
from relook_app.preferences import Preferences, load_preferences, settings_path
from relook_app.window.sounds import Chimes, Speaker
from relook_assets import FINDING_SOUND
from windows import Driver


def test_settings_persist_and_a_pedal_can_take_any_key(app):
    app.window.go_home()
    dialog = app.window.open_settings()
    assert not dialog.isModal()
    dialog.sensitivity.setCurrentText("high")
    dialog.keys[Action.MUTE].setKeySequence(QKeySequence("K"))
    dialog.keys[Action.MUTE].editingFinished.emit()
    assert dialog.keys[Action.KEYS].keySequence().isEmpty()
    dialog.close()

    again = Driver(app.qtbot, app.runtime)
    again.press("K")
    saved = load_preferences()[0]
    assert (saved.sensitivity, saved.sounds, again.window.key_sheet) == ("high", False, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_may_be_saved_by_notepad(encoding):
    Preferences().save()
    settings_path().write_bytes('{\r\n"folder": "D:/Endoskopie/Säle"\r\n}'.encode(encoding))
    saved, complaint = load_preferences()
    assert (saved.folder.name, complaint) == ("Säle", "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not valid JSON"),
        ('{"sounds": fal', "not valid JSON"),
        ("[]", "its content"),
        ('{"sensitivty": "low"}', "sensitivty"),
        (json.dumps({"sources": {"a": {"field": [0, 0, 0, 0]}}}), "sources.a"),
    ],
)
def test_damaged_settings_give_the_defaults_and_a_message(qtbot, runtime, content, cause):
    Preferences().save()
    settings_path().write_text(content)
    app = Driver(qtbot, runtime)
    app.window.go_home()
    assert app.window.context.preferences == Preferences() and cause in app.page.notice.text()
    assert settings_path().with_name("settings-damaged.json").read_text() == content


def heard(legs, polyps, is_audible=True):
    procedure, sounds = new_procedure(), []
    chimes = Chimes(lambda sound: sounds.append((sound.stem, frame.time)), lambda: frame.time)
    for frame in frames(legs, polyps):
        procedure.update(frame)
        chimes.follow(Observation.of(procedure), is_audible)
    return sounds, procedure


def test_sounds_keep_five_seconds_apart_and_a_missed_polyp_waits_its_turn():
    legs = [*glimpse(0.8), *glimpse(-0.8), Leg(8)]
    sounds, _ = heard(legs, [0.8, -0.8])
    assert [name for name, _ in sounds] == ["finding", "missed", "missed"]
    assert all(later - earlier >= 5 for (_, earlier), (_, later) in pairwise(sounds))
    assert heard(legs, [0.8, -0.8], is_audible=False)[0] == []


def test_an_unseen_stretch_is_silent():
    sounds, procedure = heard([Leg(2), Leg(2, 3, View.WALL_CONTACT), Leg(3, 3)], [])
    assert len(procedure.state.alerts) == 1 and not sounds


def test_a_machine_without_sound_says_so_and_goes_on(app, monkeypatch):
    monkeypatch.setitem(sys.modules, "PyQt6.QtMultimedia", None)
    speaker = Speaker(app.window)
    speaker.play(FINDING_SOUND)
    assert speaker.prepare().startswith("No sound")
