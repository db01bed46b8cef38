"""A recording in the window."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QMenu

from relook.console import describe
from relook.observation import Observation
from relook.procedure.events import StatusMark, WithdrawalMark
from relook.procedure.records import Finding
from relook.procedure.records import Status as Verdict
from relook.report import wording
from relook.report.annotation import write_snapshot
from relook.review.playback import Playback
from relook.review.recording import Recording
from relook_app.actions import Action
from relook_app.window import status
from relook_app.window.cards import Choices, Item
from relook_app.window.context import Context
from relook_app.window.side_panel import SidePanel
from relook_app.window.stage import Stage, mark_for
from relook_app.window.status import Status
from relook_app.window.theme import Tone
from relook_app.window.timeline_bar import TimelineBar
from relook_app.window.video_view import Scene
from relook_app.window.widgets import ask_path, button, column, label, row

SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
WORTH_WAITING = 1.0  # seconds past the analysis; further on, the picture plays without it
SLOW_NOTICE_LASTS = 2.0  # seconds


class ReplayPage(Stage):
    """Plays a recording with its record, and takes corrections."""

    def __init__(self, context: Context, recording: Recording) -> None:
        verdicts = {"Examined": Verdict.EXAMINED, "Dismiss": Verdict.DISMISSED, "Reopen": Verdict.MISSED}
        choices: Choices = {words: partial(self._correct, verdict) for words, verdict in verdicts.items()}
        super().__init__(context, SidePanel(self.jump_to, choices | {"Clip…": self._ask_clip}, choices))
        self.recording, self.review = recording, recording.review
        self._exports, self._time = ThreadPoolExecutor(1, "relook-export"), 0.0
        self.playback: Playback | None = None
        if recording.videos:
            self.playback = Playback(recording.open_video(), self.wake, self._may_show)

        self.timeline, self.clock, self.progress = (
            TimelineBar(),
            label("detail", wrap=False),
            label("quiet", wrap=False),
        )
        self.timeline.sought.connect(self.seek)
        self.timeline.finding_chosen.connect(self.panel.choose)
        self.handlers |= {
            Action.CAECUM: lambda: self.review.mark(WithdrawalMark(time=self.time)),
            Action.CONFIRM: partial(self._answer, Action.CONFIRM),
            Action.DISMISS: partial(self._answer, Action.DISMISS),
            Action.UNDO: lambda: context.say("Undone" if self.review.undo() else "Nothing to undo"),
            Action.SNAPSHOT: self._ask_snapshot,
            Action.PLAY: self._toggle_playing,
            Action.BACK: partial(self._step, forward=False),
            Action.FORWARD: partial(self._step, forward=True),
            Action.SLOWER: partial(self._change_speed, -1),
            Action.FASTER: partial(self._change_speed, 1),
            Action.RESTART: partial(self.seek, 0),
        }
        self.play, self.speed = (
            button("Pause", partial(self.act, Action.PLAY), "play"),
            label("detail", wrap=False),
        )
        back, on, slower, faster = (
            button(sign, partial(self.act, action))
            for sign, action in (
                ("\u2039", Action.BACK),
                ("\u203a", Action.FORWARD),
                ("\u2212", Action.SLOWER),
                ("+", Action.FASTER),
            )
        )
        menu, export = QMenu(self), button("Export", lambda: None)
        menu.addAction(
            "Report…", lambda: ask_path(self, "Folder for the report", self.export_report, folder=True)
        )
        menu.addAction("Snapshot…", self._ask_snapshot)
        menu.addAction("Clip of the chosen finding…", lambda: self._ask_clip(self.panel.chosen))
        export.setMenu(menu)
        controls = row(
            self.play, back, on, self.clock, None, self.progress, slower, self.speed, faster, export
        )
        self.lay_out(column(self.timeline, controls))
        QTimer.singleShot(500, context.speaker.prepare)

    @property
    def time(self) -> float:
        """The record's time at the frame on show, in seconds."""
        frame = self.playback and self.playback.frame
        return frame.time + self.recording.video_from if frame else self._time

    @property
    def seen(self) -> Observation | None:
        """What was seen at that time; None if it was not analysed."""
        return self.review.record.at(self.time)

    @property
    def failure(self) -> str:
        """Why the analysis or the playing has stopped; empty if all is well."""
        analysis = self.recording.analysis
        return (analysis.failure if analysis else "") or (self.playback.failure if self.playback else "")

    def seek(self, to: float) -> None:
        """Go to a time of the record's, in seconds."""
        self._time = to
        if self.playback:
            self.playback.seek(to - self.recording.video_from)

    def jump_to(self, item: Item) -> None:
        """Pause on a finding's or an alert's picture."""
        if self.playback:
            self.playback.set_playing(False)
        self.seek(item.thumbnail.time)

    def export_report(self, folder: Path) -> None:
        """Write the reports to a new folder within this one, in the background."""
        self._export(lambda: self.recording.report_writer(folder), "Report")

    def export_clip(self, finding: Finding, path: Path) -> None:
        """Write a finding's clip, in the background."""
        self._export(lambda: self.recording.clip_writer(finding, path), "Clip")

    def shut(self) -> None:
        """Stop playing, and finish the exports and corrections."""
        super().shut()
        if self.playback:
            self.playback.close()
        self._exports.shutdown()
        self.recording.close()

    def scene(self) -> Scene:
        """The frame on show, with what was seen in it."""
        playback, analysis = self.playback, self.recording.analysis
        if playback is None:
            return Scene(Status("No video", Tone.PLAIN, "There is no video of this record"))
        frame = playback.frame
        seen = self.review.record.at(frame.time + self.recording.video_from) if frame else None
        if self.failure and (seen is None or playback.failure):
            return Scene(status.failed(self.failure), frame)
        if seen is None:
            return Scene(status.STARTING if analysis and not analysis.runtime else status.NOT_ANALYSED, frame)
        working = "Finished" if playback.is_at_end else "Playing" if playback.is_playing else "Paused"
        now = status.of_observation(seen, self.is_hidden, working)
        return Scene(now, frame, seen)

    def update_column(self) -> list[str]:
        """Bring the cards, the timeline and the controls up to date. Returns the notices."""
        record, playback, analysis, seen = (
            self.review.record,
            self.playback,
            self.recording.analysis,
            self.seen,
        )
        self.panel.present(seen, record.state.findings, record.state.withdrawal_from)
        is_playing = playback is not None and playback.is_playing and not playback.is_at_end
        if seen:
            self.chimes.follow(seen, is_playing and self.context.preferences.sounds)
        self._show_phase(seen)

        stated = (playback.duration or 0) + self.recording.video_from if playback else 0
        is_analysing = analysis is not None and not analysis.is_done
        duration = max(record.timeline.end, stated if is_analysing or self.failure else 0, self.time)
        self.timeline.present(record, duration, self.time)
        self.clock.setText(f"{wording.timestamp(self.time)} / {wording.timestamp(duration)}")
        self.progress.setText(f"Analysed to {wording.timestamp(record.timeline.end)}" if is_analysing else "")
        self.play.setText("Pause" if is_playing else "Play")
        self.speed.setText(f"{playback.speed if playback else 1:g}\u00d7")
        method = "".join(
            f", {'then' if one.start else 'with'} {one.model['name']} on {one.model['runtime']}"
            + (f" from {wording.timestamp(one.start)}" if one.start else "")
            for one in record.methods
        )
        self.runtime.setText(
            analysis.runtime
            if analysis
            else f"As {'analysed before' if record.source else 'seen live'}{method}"
        )

        notices = [f"Incomplete: {damage}." for damage in record.faults]
        notices += filter(None, [*record.timeline.limits(), self.review.writer.notice])
        if (
            playback
            and time.monotonic() - playback.held_back_at < SLOW_NOTICE_LASTS
            and record.timeline.end > WORTH_WAITING
        ):
            notices.append("This machine cannot keep up, so playing waits for the analysis.")
        return notices

    def _show_phase(self, seen: Observation | None) -> None:
        record = self.review.record
        start, key = record.state.withdrawal_from, self.context.key(Action.CAECUM)
        if seen and seen.treating:
            self.phase.present("Treating", None)
        elif start is not None and self.time >= start:
            seconds = (record.timeline.withdrawal(start, self.time) or (0,))[0]
            estimated = f"Its start is estimated. Press {key} at the caecum to correct it."
            self.phase.present("Withdrawal", seconds, estimated * record.state.is_withdrawal_estimated)
        elif start is None and seen and seen.caecum:
            self.phase.present("Caecum?", None, wording.CAECUM_OFFER.format(caecum=key))
        else:
            unmarked = f"{wording.NOT_CHECKED} Press {key} at the caecum."
            self.phase.present("Insertion", None, unmarked if start is None else "")

    def _may_show(self, video_time: float) -> bool:
        """On the playing thread."""
        analysis = self.recording.analysis
        return analysis is None or analysis.is_done or not 0 < video_time - analysis.reached < WORTH_WAITING

    def _toggle_playing(self) -> None:
        if playback := self.playback:
            if playback.is_at_end:
                self.seek(0)
            playback.set_playing(playback.is_at_end or not playback.is_playing)

    def _step(self, forward: bool) -> None:
        if self.playback:
            self.playback.step(forward)

    def _change_speed(self, steps: int) -> None:
        if self.playback:
            self.playback.speed = SPEEDS[
                min(max(SPEEDS.index(self.playback.speed) + steps, 0), len(SPEEDS) - 1)
            ]

    def _answer(self, action: Action) -> None:
        mark, words = mark_for(action, self.seen)
        self.context.say(words)
        if mark:
            self.review.mark(mark)

    def _correct(self, verdict: Verdict, item: Item) -> None:
        self.review.mark(StatusMark.on(item, verdict))
        self.refresh()

    def _ask_snapshot(self) -> None:
        frame, seen = self.view.scene.frame, self.view.scene.observation
        if frame is None or seen is None:
            self.context.say("No snapshot: this part has not been analysed")
            return

        def export(path: Path) -> None:
            self._export(lambda: partial(write_snapshot, frame, seen, path), "Snapshot")

        ask_path(self, "Save a snapshot", export, f"snapshot-{seen.time:07.2f}.png")

    def _ask_clip(self, item: Item | None) -> None:
        if isinstance(item, Finding):
            ask_path(self, "Save a clip", partial(self.export_clip, item), f"finding-{item.id}.mp4")
        else:
            self.context.say("Click a finding first")

    def _export(self, prepare: Callable[[], Callable[[], object]], what: str) -> None:
        """`prepare` runs here, and the work that it gives on another thread."""

        def run(work: Callable[[], object]) -> None:
            with self._failure_shown(what):
                work()
                self.context.say(f"{what} saved")

        with self._failure_shown(what):
            work = prepare()
            self.context.say(f"Saving the {what.lower()}…")
            self._exports.submit(run, work)

    @contextmanager
    def _failure_shown(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.context.warn(f"{what} not saved. {describe(error)}")
