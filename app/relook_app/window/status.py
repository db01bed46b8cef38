"""What the window says that Relook is doing. "Not analysing" must never look like "no polyp"."""

from typing import NamedTuple

from relook.live.assistant import LiveStatus
from relook.live.room import Phase
from relook.observation import Observation
from relook.perception.view import View
from relook.report import wording
from relook.timing import OLDEST_OUTLINE
from relook_app.window.theme import Tone

KEEPING_UP = 0.9  # share of frames analysed
STUCK_AFTER, FROZEN_WARNING = 0.5, 15.0  # seconds


class Status(NamedTuple):
    """The words and colour of the state box."""

    state: str
    tone: Tone
    banner: str = ""  # across the picture's top; with one, the overlay is not drawn


STARTING = Status("Starting", Tone.OFF, "Not analysing yet")
TREATING = Status("Analysis off", Tone.OFF, "Treating")
HIDDEN = Status("Overlay hidden", Tone.OFF, "Outlines are hidden")
NOT_ANALYSED = Status("Not analysed", Tone.OFF, "This part has not been analysed")


def failed(cause: str) -> Status:
    """The status of an analysis that has stopped."""
    return Status("Analysis failed", Tone.BAD, f"Not analysing: {cause}")


def of_observation(observation: Observation, is_hidden: bool, working: str = "Analysing") -> Status:
    """The status of an analysed frame. `working` is the word for a clear view."""
    if observation.treating:
        return TREATING
    if is_hidden:
        return HIDDEN
    if observation.view is View.CLEAR:
        return Status(wording.TOOL if observation.tool else working, Tone.GOOD)
    return Status(wording.VIEWS[observation.view], Tone.PLAIN)


def of_live(live: LiveStatus, lag: float, rate: float, is_hidden: bool) -> Status:
    """While there is a signal. `lag` is the seconds that the analysis has spent on its present frame."""
    if live.failure:
        return failed(live.failure)
    if not live.runtime:
        return STARTING
    if live.phase is Phase.ENDED:
        return Status("Analysis off", Tone.OFF, "Procedure ended")
    # Behind the source, an outline is two frames' work old by the time the next replaces it.
    is_behind = live.analysed_share < KEEPING_UP and live.analysed_share * rate < 2 / OLDEST_OUTLINE
    if lag > STUCK_AFTER or is_behind or live.frame_seconds > OLDEST_OUTLINE:
        return Status("Cannot keep up", Tone.BAD, "Analysis is too slow for outlines")
    if live.unchanged_for > FROZEN_WARNING:
        return Status(
            "Frozen picture", Tone.WARNING, f"The picture has not moved for {live.unchanged_for:.0f} s"
        )
    if live.phase is Phase.CHECKING and not is_hidden:
        return Status("Ready to check", Tone.WARNING)
    seen = live.observation
    if seen is None or (live.phase is Phase.WAITING and not is_hidden):
        return Status("Ready", Tone.PLAIN)
    return of_observation(seen, is_hidden)
