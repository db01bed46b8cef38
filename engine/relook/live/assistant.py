"""A live source with its analysis. The window reads `status`, and sends commands."""

import logging
import queue
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from relook.console import describe
from relook.inference import Runtime
from relook.live.capture import Capture, Captured
from relook.live.mailbox import Mailbox
from relook.live.model_choice import ModelChooser
from relook.live.room import LiveConfig, Phase, Room
from relook.observation import Observation
from relook.perception.view import View
from relook.storage.writer import Disk
from relook.video.devices import Mode
from relook.video.frame import Frame

IDLE, RETRY_AFTER, HUNG_AFTER = 0.05, 3.0, 3.0  # seconds
RECENT = 3.0  # seconds over which the analysed share is taken

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LiveStatus:
    """How things stand after the latest frame or command."""

    runtime: str = ""  # empty until it is compiled and warm
    model_note: str = ""  # why `auto` went back to `fast`
    failure: str = ""
    phase: Phase = Phase.WAITING
    frame: Frame | None = None  # the last one analysed, on the capture's clock
    observation: Observation | None = None
    analysed_share: float = 1.0
    frame_seconds: float = 0.0  # how long the analysis of one takes, as a rule
    unchanged_for: float = 0.0  # seconds of frozen picture
    withdrawal_seconds: float = 0.0
    folder: Path | None = None  # of the procedure that is running
    last_report: Path | None = None  # of the one before, once it is written
    can_continue: bool = False
    is_recording: bool = False
    warnings: tuple[str, ...] = ()


class Assistant:
    """Capture never waits for analysis, nor analysis for the window or the disk."""

    def __init__(
        self,
        source: str,
        mode: Mode | None,
        open_runtime: Callable[[], Runtime],
        config: LiveConfig,
        disk: Disk,
        on_news: Callable[[], object],
        chooses_model: bool = False,
    ) -> None:
        """`on_news` is called from other threads, when there is a new frame or a new status.

        `chooses_model` is for the model `auto`, which then follows what the machine keeps up with.
        """
        self.status, self.capture = LiveStatus(), Capture(source, mode, self._deliver)
        self._on_news = on_news
        self._frames: Mailbox[Captured] = Mailbox()
        self._commands: queue.SimpleQueue[Callable[[Room], object]] = queue.SimpleQueue()
        self.frames_analysed = 0
        self._room: Room | None = None
        self._chooser: ModelChooser | None = None
        self._chooses_model = chooses_model
        self._busy_since: float | None = None
        self._analysed: deque[tuple[float, int]] = deque()  # times and indices
        self._took = deque([0.0], 5)
        self._failure, self._failed_at, self._stopped = "", 0.0, False
        self._thread = threading.Thread(
            target=self._run, args=(open_runtime, config, disk), name="relook-analysis", daemon=True
        )

    def start(self) -> None:
        """Open the source and the runtime, each on its own thread."""
        self.capture.start()
        self._thread.start()

    @property
    def busy_for(self) -> float:
        """Seconds on the present frame. A runtime that hangs publishes nothing, so this is read directly."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def send(self, command: Callable[[Room], object]) -> None:
        """Have the analysis thread call `command` with the room, after the present frame."""
        self._commands.put(command)

    def close(self) -> None:
        """Returns once the procedure is on disk. A compiling or hung runtime is left behind."""
        self._stopped = True
        self.capture.stop()
        if self._room:
            while self._thread.is_alive() and self.busy_for < HUNG_AFTER:
                self._thread.join(IDLE)
            if self._thread.is_alive():
                self._room.note_damage("the analysis hung")
                self._room.close()

    def _deliver(self, captured: Captured) -> None:
        self._frames.put(captured)
        self._on_news()
        if self._room and (case := self._room.case):
            case.record_frame(captured.frame)

    def _run(self, open_runtime: Callable[[], Runtime], config: LiveConfig, disk: Disk) -> None:
        try:
            with ExitStack() as stack:
                runtime = stack.enter_context(closing(open_runtime()))
                self._room = room = stack.enter_context(closing(Room(runtime, config, disk)))
                if self._chooses_model:
                    self._chooser = stack.enter_context(closing(ModelChooser(room)))
                while not self._stopped:
                    self._step(room)
        except Exception as error:
            self.status = LiveStatus(failure=describe(error))
            self._on_news()

    def _step(self, room: Room) -> None:
        captured = self._frames.take(IDLE)
        room.rate = self.capture.stated_rate
        if captured is None:
            self._attempt(lambda: room.pass_time(self.capture.now()))
        elif self._failure and time.monotonic() - self._failed_at < RETRY_AFTER:
            self._attempt(lambda: room.pass_unanalysed(captured.frame))
        else:
            self._analyse(room, captured.frame)
        while not self._commands.empty():
            self._attempt(partial(self._commands.get(), room))
        self.status = self._describe(room)
        self._on_news()

    @staticmethod
    def _attempt(work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            log.warning("%s", describe(error))

    def _analyse(self, room: Room, frame: Frame) -> None:
        self._busy_since = began = time.monotonic()
        try:
            (self._chooser or room).analyse(frame)
        except Exception as error:  # whatever it is, the picture and the record must go on
            if not self._failure:
                room.note_damage("the analysis failed")
            self._failure, self._failed_at = describe(error), time.monotonic()
            return
        finally:
            self._busy_since = None
        self._failure, self.frames_analysed = "", self.frames_analysed + 1
        self._took.append(time.monotonic() - began)
        self._analysed.append((frame.time, frame.index))
        while len(self._analysed) > 2 and frame.time - self._analysed[0][0] > RECENT:
            self._analysed.popleft()

    def _analysed_share(self) -> float:
        """1 until there is enough to tell by, since the first frames are slow."""
        recent = self._analysed
        if len(recent) <= 5 and (not recent or recent[-1][0] - recent[0][0] < 1):
            return 1.0
        return (len(recent) - 1) / max(recent[-1][1] - recent[0][1], 1)

    def _describe(self, room: Room) -> LiveStatus:
        case, last = room.case, room.last and room.last.writer
        frame, observation = room.analysed or (None, None)
        run = case.record.timeline.runs[-1] if case and case.record.timeline.runs else None
        withdrawal = (
            case.record.timeline.withdrawal(observation.withdrawal_from, observation.time)
            if case and observation
            else None
        )
        return LiveStatus(
            runtime=str(room.runtime),
            model_note=self._chooser.note if self._chooser else "",
            failure=self._failure,
            phase=room.phase,
            frame=frame,
            observation=observation,
            analysed_share=self._analysed_share(),
            frame_seconds=statistics.median(self._took),
            unchanged_for=run.end - run.start if run and run.view is View.FROZEN else 0.0,
            withdrawal_seconds=withdrawal[0] if withdrawal else 0.0,
            folder=case.writer.folder if case and case.writer else None,
            last_report=last.folder if last and last.is_finished else None,
            can_continue=room.last is not None,
            is_recording=bool(case and case.recorder and not case.recorder.fault),
            warnings=tuple(_warnings(room)),
        )


def _warnings(room: Room) -> Iterator[str]:
    if room.case and room.case.writer and room.case.writer.notice:
        yield room.case.writer.notice
    if room.case and (recorder := room.case.recorder):
        if recorder.fault:
            yield f"Video recording has stopped: {recorder.fault}. It starts again as soon as it can."
        elif recorder.dropped:
            yield f"The video recording lacks {recorder.dropped} frames: this machine is too busy."
