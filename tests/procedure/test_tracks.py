from dataclasses import replace

import numpy as np
import pytest

from flights import CIRCLE, FIELD, Leg, frames, new_procedure
from relook import Outline


def blob(across, times_as_large, score):
    curve = FIELD.centre + across + CIRCLE * times_as_large
    return Outline(np.column_stack([curve.real, curve.imag]), score)


POLYP, FOLD = blob(0, 1, 0.998), blob(-220, 1, 0.7)


@pytest.mark.parametrize("rate", [25, 60])
@pytest.mark.parametrize(
    "upset",
    [[blob(-170, 3, 0.95)], [blob(-300, 6, 0.6)]],
    ids=["merged with a fold", "a weak outline of half the picture"],
)
def test_a_track_stays_on_its_polyp(upset, rate):
    procedure = new_procedure()
    for frame in frames([Leg(4)], rate=rate):
        outlines = [POLYP] if frame.time < 1 else upset if frame.time < 1.1 else [FOLD, POLYP]
        procedure.update(replace(frame, detections=outlines))
    assert len(procedure.state.findings) == 1
    assert [outline.centre for outline in procedure.outlines] == [pytest.approx(POLYP.centre)]
