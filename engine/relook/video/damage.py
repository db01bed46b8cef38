"""Which parts of a recording were lost, from its faults and from the gaps between its frames."""

NEAR = 1.0  # seconds; decoding threads report a fault a few frames early or late
MOST_NAMED = 5


def longest_step(rate: float) -> float:
    """The seconds between two frames, or short of a stated length, that are not yet a gap."""
    return max(0.5, 3 / rate)  # containers' durations are this loose


def lost_spans(faults: list[float], gaps: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Join the times of decoding faults with the gaps beside them. A gap with no fault is only a pause."""
    spans: list[tuple[float, float, bool]] = []
    for start, end, is_fault in sorted([(at, at, True) for at in faults] + [(*gap, False) for gap in gaps]):
        if spans and start - spans[-1][1] <= NEAR:
            first, last, had_fault = spans.pop()
            start, end, is_fault = first, max(last, end), had_fault or is_fault
        spans.append((start, end, is_fault))
    return [(start, end) for start, end, is_fault in spans if is_fault]


def describe_losses(spans: list[tuple[float, float]], kind: str = "damaged") -> list[str]:
    """Put the first few spans into words for a report, and count the rest."""
    named, rest = spans[:MOST_NAMED], spans[MOST_NAMED:]
    words = [
        f"{kind} frames from {start:.1f} s to {end:.1f} s"
        if end - start >= 0.1
        else f"{kind} frames at {start:.1f} s"
        for start, end in named
    ]
    return words + ([f"{kind} frames in {len(rest)} more places, up to {rest[-1][1]:.1f} s"] if rest else [])
