"""What a single key can do."""

import enum
from typing import NamedTuple


class Action(enum.StrEnum):
    """Something that a key or a pedal can be bound to."""

    CAECUM = "caecum"
    CONFIRM = "confirm"
    DISMISS = "dismiss"
    TREATING = "treating"
    UNDO = "undo"
    SNAPSHOT = "snapshot"
    OVERLAY = "overlay"
    MUTE = "mute"
    END = "end"
    CONTINUE = "continue"
    PLAY = "play"
    BACK = "back"
    FORWARD = "forward"
    SLOWER = "slower"
    FASTER = "faster"
    RESTART = "restart"
    OPEN = "open"
    FULL_SCREEN = "full_screen"
    KEYS = "keys"


class Meaning(NamedTuple):
    """An action's default key, and its name for people."""

    key: str  # by default
    words: str


MEANINGS = {
    Action.CAECUM: Meaning("W", "Caecum reached"),
    Action.CONFIRM: Meaning("E", "Confirm as examined"),
    Action.DISMISS: Meaning("D", "Dismiss the alert"),
    Action.TREATING: Meaning("T", "Treating, on or off"),
    Action.UNDO: Meaning("U", "Undo"),
    Action.SNAPSHOT: Meaning("S", "Snapshot"),
    Action.OVERLAY: Meaning("H", "Hide or show the overlay"),
    Action.MUTE: Meaning("M", "Mute"),
    Action.END: Meaning("X", "End the procedure"),
    Action.CONTINUE: Meaning("C", "Continue the last procedure"),
    Action.PLAY: Meaning("Space", "Play or pause"),
    Action.BACK: Meaning("Left", "One frame back"),
    Action.FORWARD: Meaning("Right", "One frame on"),
    Action.SLOWER: Meaning("Down", "Slower"),
    Action.FASTER: Meaning("Up", "Faster"),
    Action.RESTART: Meaning("R", "Back to the start"),
    Action.OPEN: Meaning("O", "Open a recording"),
    Action.FULL_SCREEN: Meaning("F", "Full screen"),
    Action.KEYS: Meaning("K", "Show the keys"),
}
