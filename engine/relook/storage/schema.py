"""Events as JSON, in both directions, for the journal and the reports. docs/reports.md lists the fields."""

import base64
import dataclasses
import json
from collections.abc import Iterator
from typing import Any

import cv2
import msgspec
import numpy as np

from relook.images import png_as_text, png_from_text
from relook.observation import Observation
from relook.perception.field import FieldOfView
from relook.perception.outlines import Outline
from relook.perception.thumbnail import Thumbnail
from relook.procedure.events import Event
from relook.procedure.records import Alert, Finding
from relook.storage.record import RecordEvent

# The fields of `Observation` that a frame's line has when they are set.
FRAME_FLAGS = ("treating", "still", "tool", "caecum", "preparation")
ONLY_IF_SET = ("merged_into", "withdrawn")  # of a finding's and an alert's fields
REPEAT_FIELD = 250  # frames; so a damaged line about the field costs little

Json = dict[str, Any]


def rounded(value: Any) -> Any:
    """Every number in a report goes through here, so that two events of one frame have the same time."""
    return round(float(value), 4) if isinstance(value, float) else value


def item_json(item: Finding | Alert) -> Json:
    """A finding's or an alert's fields, without its picture."""
    values = {one.name: rounded(getattr(item, one.name)) for one in dataclasses.fields(item) if one.compare}
    return {name: value for name, value in values.items() if value or name not in ONLY_IF_SET}


def frame_json(observation: Observation) -> Json:
    """A line of frames.jsonl."""
    return {
        "index": observation.index,
        "time": rounded(observation.time),
        "view": observation.view,
        "outlines": [_outline_json(outline) for outline in observation.outlines],
        **{flag: value for flag in FRAME_FLAGS if (value := getattr(observation, flag))},
    }


def frame_line(frame: Json) -> bytes:
    """One frame's JSON as a line. This is several times quicker than the `json` module."""
    return msgspec.json.format(msgspec.json.encode(frame), indent=0) + b"\n"


def field_json(field: FieldOfView) -> Json:
    """A field of view, with its mask as a PNG."""
    names = (one.name for one in dataclasses.fields(field) if one.repr and one.name != "mask")
    return {
        "shape": png_as_text(field.mask),
        **{name: np.array(getattr(field, name)).tolist() for name in names},
    }


def read_field(stored: Json) -> FieldOfView:
    """The reverse of `field_json`."""
    return msgspec.convert(
        stored | {"mask": png_from_text(stored["shape"], cv2.IMREAD_GRAYSCALE)}, FieldOfView
    )


class EventEncoder:
    """Turns events into the journal's lines. Pictures and the field of view are written when they change."""

    def __init__(self) -> None:
        self._field: FieldOfView | None = None
        self._thumbnails: dict[tuple[str, int], Thumbnail] = {}

    def encode(self, event: RecordEvent) -> bytes:
        """The event's line. A frame's may have one about the field before it."""
        if isinstance(event, Observation):
            frame = {"event": "frame", **frame_json(event)}
            line = frame_line(frame | {"directions": dict(event.directions)} if event.directions else frame)
            if event.field is self._field and event.index % REPEAT_FIELD != 1:
                return line
            self._field = event.field
            return _line({"event": "field", "screen": event.screen, **field_json(event.field)}) + line
        if isinstance(event, Event):
            return _line(msgspec.to_builtins(event))
        kind, thumbnail = type(event).__name__.lower(), event.thumbnail
        stored = {"event": kind, **item_json(event)}
        if self._thumbnails.get((kind, event.id)) is not thumbnail:
            stored["picture"] = field_json(thumbnail.field) | {
                "time": thumbnail.time,
                "jpeg": base64.b64encode(thumbnail.jpeg()).decode(),
                "outline": event.outline and _outline_json(event.outline),
            }
            self._thumbnails[kind, event.id] = thumbnail
        return _line(stored)


class EventDecoder:
    """Turns the journal's lines back into events, in order. Frames have `screen` until a line says more."""

    def __init__(self, screen: tuple[int, int]) -> None:
        self._screen, self._field = screen, FieldOfView.whole(*screen)
        self._types = {kind.__struct_config__.tag: kind for kind in _subclasses(Event)}
        self._pictures: dict[tuple[type, int], Json] = {}

    def decode(self, stored: Json) -> RecordEvent | None:
        """One line's event; None if it only describes later ones. Raises if it is damaged."""
        match stored["event"]:
            case "frame":
                outlines = tuple(map(_read_outline, stored["outlines"]))
                directions = {int(alert): clock for alert, clock in stored.get("directions", {}).items()}
                known = {
                    "screen": self._screen,
                    "field": self._field,
                    "outlines": outlines,
                    "directions": directions,
                }
                return msgspec.convert(stored | known, Observation)
            case "field":
                self._screen, self._field = (
                    msgspec.convert(stored["screen"], tuple[int, int]),
                    read_field(stored),
                )
                return None
            case "finding":
                return msgspec.convert(
                    stored | self._picture(Finding, stored, stored["best_frame_at"]), Finding
                )
            case "alert":
                return msgspec.convert(stored | self._picture(Alert, stored, stored["since"]), Alert)
        return msgspec.convert(stored, self._types[stored["event"]])

    def _picture(self, kind: type, stored: Json, time: float) -> Json:
        key = kind, stored["id"]
        if picture := stored.get("picture"):
            thumbnail = Thumbnail(read_field(picture), picture["time"], base64.b64decode(picture["jpeg"]))
            self._pictures[key] = {
                "thumbnail": thumbnail,
                "outline": picture["outline"] and _read_outline(picture["outline"]),
            }
        # With no earlier one, the line that held its picture was damaged.
        return self._pictures.get(key) or {"thumbnail": Thumbnail.blank(time), "outline": None}


def _subclasses(base: type[Event]) -> Iterator[type[Event]]:
    for kind in base.__subclasses__():
        yield from (kind, *_subclasses(kind))


def _line(stored: Json) -> bytes:
    """With the `json` module, which also takes file names that are not valid Unicode."""
    return json.dumps(stored).encode() + b"\n"


def _outline_json(outline: Outline) -> Json:
    return {
        "finding": outline.finding,
        "score": rounded(outline.score),
        "box": [round(edge, 1) for edge in outline.box],
        "points": outline.points.round(1).tolist(),
    }


def _read_outline(stored: Json) -> Outline:
    return msgspec.convert(stored | {"points": np.array(stored["points"], float).reshape(-1, 2)}, Outline)
