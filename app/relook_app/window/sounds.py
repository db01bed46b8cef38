"""Two short sounds, and when each is due."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject, QUrl

from relook.observation import Observation
from relook.procedure.records import AlertKind
from relook_assets import FINDING_SOUND, MISSED_SOUND

QUIET_FOR = 5.0  # seconds after a sound
LONGEST_STEP = 1.0  # seconds between observations; more is a jump, which sounds nothing


class Speaker(QObject):
    """With no sound device, or without the libraries for one, it is silent and says why."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._effects: dict[Path, Any] = {}

    def prepare(self) -> str:
        """What keeps it silent, if anything. Slow at first, so it is called before a sound is due."""
        try:
            from PyQt6.QtMultimedia import QMediaDevices, QSoundEffect
        except ImportError:
            return "No sound: Qt lacks a library for it, which `relook doctor` names."
        if not QMediaDevices.audioOutputs():
            self._effects = {}
            return "No sound: this machine has no sound device."
        for sound in {FINDING_SOUND, MISSED_SOUND} - self._effects.keys():
            self._effects[sound] = effect = QSoundEffect(self)
            effect.setSource(QUrl.fromLocalFile(str(sound)))
        return ""

    def play(self, sound: Path) -> None:
        """Play a sound, if this machine can."""
        if not self.prepare():
            self._effects[sound].play()


class Chimes:
    """Decides when a new finding or a missed polyp sounds."""

    def __init__(self, play: Callable[[Path], object], clock: Callable[[], float] = time.monotonic) -> None:
        self._play, self._clock = play, clock
        self._time, self._played_at = 0.0, -QUIET_FOR
        self._waiting: set[int] = set()

    def follow(self, seen: Observation, is_audible: bool) -> None:
        """A missed polyp's sound waits until a tool has gone, and until the last sound is some way off."""
        since, self._time = self._time, seen.time
        if not is_audible or seen.treating or not 0 <= seen.time - since <= LONGEST_STEP:
            self._waiting.clear()
            return
        missed = [alert for alert in seen.open_alerts if alert.kind is AlertKind.MISSED_POLYP]
        self._waiting = {alert.id for alert in missed if alert.raised_at > since or alert.id in self._waiting}
        is_new = any(since < finding.confirmed_at <= seen.time for finding in seen.findings)
        if (self._waiting or is_new) and not seen.tool and self._clock() - self._played_at >= QUIET_FOR:
            self._played_at = self._clock()
            self._play(MISSED_SOUND if self._waiting else FINDING_SOUND)
            self._waiting.clear()
