"""A live source in the window."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QCheckBox

from relook.live.assistant import Assistant
from relook.live.connection import CaptureSettings
from relook.live.propagation import propagate_outlines
from relook.live.room import LiveConfig, Phase, Room, RoomSettings
from relook.perception.view import View
from relook.procedure.procedure import Procedure
from relook.report import wording
from relook.timing import OLDEST_OUTLINE
from relook.video.addresses import settings_key
from relook.video.devices import Mode
from relook_app.actions import Action
from relook_app.preferences import SourceSetUp
from relook_app.window import status
from relook_app.window.context import Context
from relook_app.window.keep_awake import KeepAwake
from relook_app.window.room_check import RoomCheck
from relook_app.window.side_panel import SidePanel
from relook_app.window.stage import Stage, mark_for
from relook_app.window.status import Status
from relook_app.window.theme import Tone
from relook_app.window.video_view import Scene
from relook_app.window.widgets import button, label, row, show_text

CHECK_STAYS = 30.0  # seconds into a procedure; then the findings need its room
CHECK_IS_FORGOTTEN = 60.0  # seconds of unbroken endoscopic picture: that is a patient
PHASES = {
    Phase.CHECKING: ("No procedure", "Nothing is recorded until the check is done."),
    Phase.WAITING: ("No procedure", "One begins with the first endoscopic picture."),
    Phase.INSERTION: (
        "Insertion",
        "Press {caecum} at the caecum. Unseen stretches are checked from then on.",
    ),
    Phase.WITHDRAWAL: ("Withdrawal", ""),
    Phase.TREATING: ("Treating", "Press {treating} when done, or move on."),
    Phase.ENDED: ("Ended", "The next begins once the scope has been out, or with {end}."),
}


class LivePage(Stage):
    """Shows what the `Assistant` reports, and sends it the keys."""

    def __init__(
        self, context: Context, source: str, mode: Mode | None = None, check_first: bool = False
    ) -> None:
        """With `check_first`, no procedure begins until a source that is new here has been checked."""
        super().__init__(context, SidePanel(lambda record: None, {}, {}))
        key = settings_key(source)
        self._set_up = context.preferences.sources.get(key or "", SourceSetUp())
        self._is_checking = check_first and not self._set_up.checked
        mode = mode or (Mode.parse(self._set_up.mode) if self._set_up.mode else None)
        self.assistant = Assistant(
            source,
            mode,
            context.overrides.opener(context.preferences, for_latency=True),
            self._config(),
            context.disk,
            self.wake,
            chooses_model=context.overrides.chooses_model(context.preferences),
        )
        capture = self.assistant.capture
        context.preferences.source = capture.name
        if key:
            context.preferences.sources[key] = self._set_up
        self._opened_at, self._awake = time.monotonic(), KeepAwake()
        self._outside_at = self._opened_at
        self._scene_of: tuple[object, ...] = ()
        self._check_is_asked_for = False
        self._folder: Path | None = None

        self.check = RoomCheck(
            context, self._set_up, capture, self.view, self.apply_config, self._finish_check
        )
        self.source, self.recording = label("quiet"), label("recording", wrap=False)
        self.record_video = QCheckBox("Record video")
        self.record_video.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.record_video.setChecked(context.preferences.record_video)
        self.record_video.toggled.connect(self._set_video)
        controls = self.source, self.recording, self.record_video, button("Room check", self._open_check)
        self.lay_out(row(*controls, grows=self.source), self.check)
        self.check.setVisible(not self._set_up.checked)
        self.handlers |= {
            Action.CAECUM: partial(self._mark, Procedure.start_withdrawal),
            Action.CONFIRM: partial(self._answer, Action.CONFIRM),
            Action.DISMISS: partial(self._answer, Action.DISMISS),
            Action.TREATING: partial(self._mark, Procedure.toggle_treating),
            Action.UNDO: partial(self.assistant.send, self._undo),
            Action.SNAPSHOT: partial(self.assistant.send, self._snapshot),
            Action.END: partial(self.assistant.send, Room.end),
            Action.CONTINUE: partial(self.assistant.send, Room.continue_last),
        }
        self.assistant.start()
        QTimer.singleShot(0, context.speaker.prepare)

    @property
    def is_in_procedure(self) -> bool:
        """Whether a procedure is running."""
        return self.assistant.status.folder is not None and not self.is_closed

    @property
    def is_before_next_patient(self) -> bool:
        """Whether whoever is on the table may still be the one from before this start."""
        live = self.assistant.status
        is_under_way = live.folder and live.observation and live.observation.time > RoomSettings.continue_for
        return not live.can_continue and not is_under_way

    @property
    def failure(self) -> str:
        """Why nothing is being analysed; empty if all is well."""
        return self.assistant.status.failure

    def take_up(self, folder: Path) -> None:
        """Continue a procedure that a crash cut short."""
        self._finish_check()
        self.assistant.send(lambda room: room.take_up(folder))

    def apply_config(self) -> None:
        """Save the settings, and pass them to the analysis thread."""
        self.context.preferences.save()
        config = self._config()
        self.assistant.send(lambda room: room.configure(config))

    def shut(self) -> None:
        """End any procedure, and close the source."""
        super().shut()
        self.assistant.close()
        self._awake.release()

    def scene(self) -> Scene:
        """The newest frame, with the latest outlines moved onto it."""
        capture, live = self.assistant.capture, self.assistant.status
        latest, analysed, seen = capture.latest, live.frame, live.observation
        made_before, self._scene_of = self._scene_of, ()
        is_new = time.monotonic() - self._opened_at < CaptureSettings.lost_after
        if latest is None and not capture.fault and is_new:
            return Scene(Status("Connecting", Tone.OFF, f"Opening {capture.name}"))
        if latest is None or not capture.has_signal:
            return Scene(
                Status(
                    "No signal",
                    Tone.BAD,
                    f"No signal\n{capture.fault or 'The source is silent'}. Trying again.",
                )
            )
        lag = self.assistant.busy_for
        now = status.of_live(live, lag, capture.delivered_rate, self.is_hidden)
        if seen is None or analysed is None:
            return Scene(now, latest.frame)
        is_fresh = latest.frame.index == analysed.index or capture.now() - analysed.time <= OLDEST_OUTLINE
        self._scene_of = latest, analysed, seen.alerts, seen.outlines, now, is_fresh
        if self._scene_of == made_before:
            return self.view.scene
        outlines = propagate_outlines(seen.outlines, seen.field, analysed, latest.frame) if is_fresh else ()
        return Scene(now, latest.frame, replace(seen, outlines=outlines))

    def update_column(self) -> list[str]:
        """Bring the cards, the phase and the source's line up to date. Returns the notices."""
        live, capture, context = self.assistant.status, self.assistant.capture, self.context
        seen = live.observation if self.is_in_procedure else None
        self.panel.present(seen, seen.findings if seen else (), seen.withdrawal_from if seen else None)
        if seen:
            self.chimes.follow(seen, context.preferences.sounds)
            if seen.time > CHECK_STAYS and self.check.isVisible() and not self._check_is_asked_for:
                self.check.put_away()
        if live.observation is None or live.observation.view is View.NO_PICTURE:
            self._outside_at = time.monotonic()
        elif self._is_checking and time.monotonic() - self._outside_at > CHECK_IS_FORGOTTEN:
            self._finish_check()
        if live.folder != self._folder:  # nothing carries over, least of all a hidden overlay
            self._folder, self.is_hidden = live.folder, self.is_hidden and live.folder is None

        phase, hint = PHASES[live.phase]
        if live.phase is Phase.INSERTION and seen and seen.caecum:
            phase, hint = "Caecum?", wording.CAECUM_OFFER
        hint = hint.format_map({str(action): context.key(action) for action in Action})
        if live.can_continue:
            written = "The last procedure's report is written. " if live.last_report else ""
            hint = f"{hint}\n{written}Press {context.key(Action.CONTINUE)} to continue it.".strip()
        timed = seen is not None and seen.withdrawal_from is not None and not seen.treating
        self.phase.present(phase, live.withdrawal_seconds if timed else None, hint)
        self.runtime.setText(f"{live.runtime}, since {live.model_note}" if live.model_note else live.runtime)
        self.source.setText(self._describe_source())
        show_text(self.recording, "● Recording" if live.is_recording else "")

        notices = list(live.warnings)
        if capture.has_signal and not live.failure and live.analysed_share < status.KEEPING_UP:
            notices.append(f"This machine cannot keep up: {live.analysed_share:.0%} of frames are analysed.")
        if self._awake.has_failed and self.check.isVisible():
            notices.append("The screen may go to sleep: turn that off in the system's settings.")
        return notices

    def _describe_source(self) -> str:
        capture = self.assistant.capture
        if not capture.has_signal or capture.latest is None:
            return capture.name
        frame = capture.latest.frame
        size = f"{frame.width}\u00d7{frame.height} {capture.pixel_format}"
        return f"{capture.name} · {size} · {capture.delivered_rate:.0f} frames a second"

    def _config(self) -> LiveConfig:
        saved = self.context.preferences
        folder, settings = saved.folder.expanduser(), self.context.overrides.settings(saved)
        return LiveConfig(folder, settings, saved.record_video, self._set_up.field, self._is_checking)

    def _open_check(self) -> None:
        self._check_is_asked_for = True
        self.check.show()

    def _finish_check(self) -> None:
        self._set_up.checked, self._is_checking = True, False
        self.check.put_away()
        self.apply_config()

    def _set_video(self, wanted: bool) -> None:
        self.context.preferences.record_video = wanted
        self.apply_config()

    def _mark(self, mark: Callable[[Procedure], object], words: str = "") -> None:
        self.context.say(words if self.is_in_procedure else "No procedure has begun")
        self.assistant.send(lambda room: room.mark(mark))

    def _answer(self, action: Action) -> None:
        mark, words = mark_for(action, self.assistant.status.observation)
        self._mark(lambda procedure: procedure.mark(mark) if mark else None, words)

    def _undo(self, room: Room) -> None:
        """On the analysis thread, as is `_snapshot`."""
        if room.phase is Phase.ENDED:
            room.continue_last()
        else:
            room.mark(lambda procedure: self.context.say("Undone" if procedure.undo() else "Nothing to undo"))

    def _snapshot(self, room: Room) -> None:
        if not (self.assistant.capture.has_signal and room.snapshot(self.context.say)):
            self.context.say("No snapshot: there is no endoscopic picture")
