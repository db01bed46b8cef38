"""All that is known about one procedure or recording, folded from its events."""

from bisect import bisect_right
from dataclasses import replace
from typing import Any

from msgspec import field

from relook.inference import Runtime
from relook.observation import Observation
from relook.procedure.events import Event, Mark, StateEvent, Undo, Withdrawal
from relook.procedure.records import Alert, Finding
from relook.procedure.state import ProcedureState
from relook.settings import Settings
from relook.storage.timeline import Timeline
from relook.timing import INSTANT, OLDEST_OUTLINE

FORMAT = 2  # of events.jsonl; in format 1 the user's marks were written into the findings and alerts


class Start(Event, frozen=True, tag="start"):
    """The journal's first line."""

    started: str  # the local date and time, in ISO 8601
    format: int = FORMAT


class Method(Event, frozen=True, tag="method"):
    """What did the analysis from some time on, as report.json has it."""

    model: dict[str, Any]
    settings: dict[str, Any]
    start: float = field(name="from", default=0.0)  # seconds: the time of its first frame

    @classmethod
    def of(cls, runtime: Runtime, settings: Settings, start: float = 0.0) -> "Method":
        """Describe a runtime with its model, and the user's choices."""
        model = runtime.model
        return cls(
            model={
                "name": model.name,
                "digest": model.digest,
                "runtime": runtime.name,
                "precision": runtime.precision,
            },
            settings={
                "sensitivity": settings.sensitivity,
                "threshold": model.thresholds[settings.sensitivity],
                "examined_after": settings.examined_after,
            },
            start=start,
        )


class Source(Event, frozen=True, tag="source"):
    """The recording that was analysed. A live procedure has none."""

    name: str
    paths: list[str] = []  # noqa: RUF012  # its files, from the record's folder; none under a study code
    fingerprint: str | None = None  # tells whether those files are still this recording
    frame_rate: float | None = None
    extra: dict[str, Any] = {}  # noqa: RUF012  # joins report.json


class End(Event, frozen=True, tag="end"):
    """The recording was analysed to its end."""

    duration: float
    parts: list[tuple[str, float]] = []  # noqa: RUF012  # each file's name and start, if there are several


class Damage(Event, frozen=True, tag="damage"):
    """Something that was not analysed, or was lost."""

    what: str


class VideoStarted(Event, frozen=True, tag="recording"):
    """A live procedure has a video."""


RecordEvent = Observation | Event | StateEvent


class Record:
    """The fold of a journal. Reports are written from it, and the replay shows it.

    One thread changes it, and any may read it meanwhile.

    Args:
        state: The procedure's state, where the rules are still running on it.
        keeps_frames: Whether each frame can be looked up. Without that, memory hardly grows with time.
    """

    def __init__(self, state: ProcedureState | None = None, keeps_frames: bool = True) -> None:
        self.state, self.timeline, self.keeps_frames = state or ProcedureState(), Timeline(), keeps_frames
        self.frames: list[Observation] = []  # without findings and alerts
        self.frame_count, self.screen, self.has_video = 0, (0, 0), False
        self.start: Start | None = None
        self.methods: list[Method] = []  # in order of time
        self.source: Source | None = None
        self.end: End | None = None
        self.damage: list[str] = []
        self._untaken: list[RecordEvent] = []

    def apply(self, event: RecordEvent) -> None:
        """Fold in one event."""
        match event:
            case Finding() | Alert() | Withdrawal() | Mark() | Undo():
                self.state.apply(event)
                return
            case Observation():
                event = replace(event, index=self.frame_count, findings=(), alerts=())
                self.frame_count, self.screen = (
                    self.frame_count + 1,
                    self.screen if self.frame_count else event.screen,
                )
                self.timeline.add(event)
                self.frames += [event] * self.keeps_frames
            case Start():
                self.start = event
            case Method():
                self.methods = [*(one for one in self.methods if one.start < event.start), event]
            case Source():
                self.source = event
            case End():
                self.end = event
                self.timeline.end_at(event.duration)
            case Damage() if event.what not in self.damage:
                self.damage.append(event.what)
            case VideoStarted():
                self.has_video = True
        self._untaken.append(event)

    def take_events(self, with_state: bool = True) -> list[RecordEvent]:
        """The events since the last call, for the journal. The state's can wait, as the latest will do."""
        events, self._untaken = self._untaken, []
        return [*events, *self.state.take_events()] if with_state else events

    @property
    def method(self) -> Method | None:
        """What the analysis began with."""
        return self.methods[0] if self.methods else None

    @property
    def faults(self) -> list[str]:
        """All that makes the record incomplete, in words."""
        return self.damage + (self.timeline.faults(self.state.withdrawal_from) if self.end else [])

    def at(self, time: float) -> Observation | None:
        """The frame at this time, with every finding, and the alerts as they stood. None if not analysed."""
        count = bisect_right(self.frames, time + INSTANT, key=lambda frame: frame.time)
        if not count or time - self.frames[count - 1].time > OLDEST_OUTLINE:
            return None
        state = self.state
        alerts = tuple(_as_of(alert, time) for alert in state.alerts if alert.raised_at <= time + INSTANT)
        return replace(
            self.frames[count - 1],
            findings=state.findings,
            merged_findings=state.merged_findings,
            alerts=alerts,
            withdrawal_from=state.withdrawal_from,
        )


def _as_of(alert: Alert, time: float) -> Alert:
    is_open_yet = alert.resolved_at is not None and alert.resolved_at > time + INSTANT
    return replace(alert, resolved_at=None, dismissed=False, withdrawn=False) if is_open_yet else alert
