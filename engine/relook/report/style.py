"""What is drawn over the picture, the same in the window and the annotated video."""

import cmath
import math

import numpy as np

from relook.arrays import Floats
from relook.observation import Observation
from relook.perception.field import FieldOfView
from relook.procedure.records import Alert

# Told apart by brightness and by the blue-yellow axis, which red-green colour blindness spares.
OUTLINE_COLOUR, ALERT_COLOUR = (45, 235, 220), (251, 191, 36)
ALERT_SHOWN_FOR = 10.0  # seconds; after that it stays open, in the list
_ARROW = np.array(
    [0, -0.06 - 0.05j, -0.06 - 0.02j, -0.11 - 0.02j, -0.11 + 0.02j, -0.06 + 0.02j, -0.06 + 0.05j]
)


def shown_alert(observation: Observation) -> Alert | None:
    """The newest open alert, while it is fresh."""
    newest = next((alert for alert in reversed(observation.alerts) if alert.is_open), None)
    return (
        newest
        if newest and not observation.treating and observation.time - newest.raised_at <= ALERT_SHOWN_FOR
        else None
    )


def rim_arrow(field: FieldOfView, clock: int) -> Floats:
    """The corners of an arrow that touches the rim and points outward, in the frame's pixels."""
    heading = -1j * cmath.exp(1j * math.tau * clock / 12)
    tip = field.centre + 0.48 * complex(heading.real * field.size[0], heading.imag * field.size[1])
    corners = tip + _ARROW * heading * field.span
    return np.column_stack([corners.real, corners.imag])
