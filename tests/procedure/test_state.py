"""The stored events of any procedure fold to the state that it had."""

from hypothesis import given
from hypothesis import strategies as st

from flights import Leg, examine, frames, glimpse, new_procedure
from relook import View
from relook.procedure.procedure import Procedure
from relook.storage.journal import read_record
from relook.storage.record import Start
from relook.storage.schema import EventEncoder, item_json

LEGS = [
    *glimpse(0.8),
    Leg(2, 9, View.WALL_CONTACT),
    Leg(2, 9),
    Leg(0.5, 0, View.WALL_CONTACT),
    *examine(0.8j),
]
FRAMES = list(frames(LEGS, [0.8, 0.8j], rate=10))
MARKS = [
    Procedure.undo,
    Procedure.toggle_treating,
    Procedure.start_withdrawal,
    lambda procedure: [procedure.dismiss_alert(alert.id) for alert in procedure.state.alerts[-1:]],
    lambda procedure: [procedure.mark_examined(finding.id) for finding in procedure.state.findings[:1]],
]


def described(state):
    items = [item_json(item) for item in (*state.findings, *state.alerts)]
    return items, state.marks, state.withdrawal_from, state.stretches_from, state.is_treating


@given(
    st.dictionaries(st.integers(0, len(FRAMES) - 1), st.sampled_from(MARKS), max_size=8), st.integers(1, 40)
)
def test_the_journal_folds_to_the_same_state_whenever_it_was_saved(tmp_path_factory, marks, save_every):
    procedure, encoder = new_procedure(withdrawal_from=None), EventEncoder()
    journal = [encoder.encode(Start("2030-01-01T08:00:00"))]
    for frame in FRAMES:
        procedure.update(frame)
        marks.get(frame.index, id)(procedure)
        if frame.index % save_every == 0 or frame is FRAMES[-1]:
            journal += map(encoder.encode, procedure.state.take_events())
    record = read_record(tmp_path_factory.getbasetemp(), b"".join(journal))
    assert not record.damage and described(record.state) == described(procedure.state)
