"""The order and the times of frames that were saved as pictures, read from their names."""

import re
import statistics
from collections import Counter
from itertools import groupby, pairwise
from pathlib import Path

LONGEST_PLAIN_STEP = 15  # between frames' numbers; with more, they may as well be times
LONGEST_CLOCK_STEP = 5.0  # seconds; pictures that usually lie further apart are a procedure's photographs
DAY = 86_400
FRACTION = r"(?:(?P<point>\D{0,2})(?P<fraction>\d+))?\D*$"
TIME_OF_DAY = re.compile(
    r"(?<!\d)(?P<date>(?:(?:19|20)\d\d\D?\d\d\D?\d\d|\d\d\D\d\d\D(?:19|20)\d\d)\D{0,4})?"
    r"(?P<hour>[01]\d|2[0-3]|\d(?=\D))(?P<separator>\D)?(?P<minute>[0-5]\d)"
    r"(?(separator)(?:(?P=separator)|[mM]))(?P<second>[0-5]\d)" + FRACTION
)
UNIX_TIME = re.compile(r"(?<!\d)(?P<second>1[2-9]\d{8})" + FRACTION)


def frame_numbers(paths: list[Path]) -> dict[float, Path]:
    """Pictures whose names differ only in one number, in its order; none if two sequences are mixed."""
    named = [(parts, path) for path in paths if len(parts := re.split(r"(\d+)", path.stem)) > 1]
    if len({tuple(parts[::2]) for parts, _ in named}) != 1:
        return {}
    numbers = list(zip(*(map(int, parts[1::2]) for parts, _ in named), strict=True))
    varying = [column for column in numbers if len(set(column)) > 1] or numbers[-1:]
    if len(varying) > 1 or len(set(varying[0])) < len(named):
        return {}
    return dict(sorted(zip(varying[0], (path for _, path in named), strict=True)))


def usual_step(values: list[float]) -> float:
    """The median step between rising values, or 1 if there is only one."""
    return statistics.median_low([later - earlier for earlier, later in pairwise(values)] or [1])


def clock_times(paths: list[Path]) -> dict[float, Path]:
    """Pictures that are named by a time of day or a Unix time, by that time in seconds; else none.

    Examples are `2024-03-01_10-15-59.960`, `101559960`, `10h15m59s_24` and `1709288159960`.
    """
    paths = [path for path in paths if re.search(r"\d", path.stem)]
    if len(paths) < 2 or len({re.sub(r"\d+", "0", path.stem) for path in paths}) > 1:
        return {}
    for pattern in (UNIX_TIME, TIME_OF_DAY):
        matches = {path: match for path in paths if (match := pattern.search(path.stem))}
        if len(matches) == len(paths) and not _is_counter(matches):
            times = dict(sorted(_times(matches)))
            if len(times) == len(paths) and usual_step(list(times)) <= LONGEST_CLOCK_STEP:
                return times
    return {}


def time_of_day(name: str) -> int | None:
    """The seconds since midnight that a name ends in, if it does."""
    return _whole_seconds(match) if (match := TIME_OF_DAY.search(name)) else None


def _is_counter(matches: dict[Path, re.Match[str]]) -> bool:
    """Whether the names only look like times, as `000059` and `10-15-59_0001` do."""
    numbers, first = frame_numbers(list(matches)), next(iter(matches.values()))
    if not numbers or usual_step(list(numbers)) > LONGEST_PLAIN_STEP:
        return False
    if len({_whole_seconds(match) for match in matches.values()}) == 1:
        return True
    if first.re is UNIX_TIME or first["separator"]:
        return False
    is_more_than_digits = first["date"] or first["fraction"]
    passes_a_minute = len({match["minute"] for match in matches.values()}) > 1
    return not (int(first["hour"]) and (is_more_than_digits or passes_a_minute))


def _whole_seconds(match: re.Match[str]) -> int:
    fields = match.groupdict()
    return 3600 * int(fields.get("hour", 0)) + 60 * int(fields.get("minute", 0)) + int(fields["second"])


def _times(matches: dict[Path, re.Match[str]]) -> list[tuple[float, Path]]:
    seconds = {path: _whole_seconds(match) for path, match in matches.items()}
    if DAY / 2 < max(seconds.values()) - min(seconds.values()) < DAY:  # it ran past midnight
        seconds = {path: second + DAY * (second < DAY / 2) for path, second in seconds.items()}
    fractions = {path: match["fraction"] or "0" for path, match in matches.items()}
    first, digits = next(iter(matches.values())), max(map(len, fractions.values()))
    if first["point"] == ".":
        return [(seconds[path] + float(f"0.{fractions[path]}"), path) for path in matches]
    steps = [
        later - earlier
        for (second, earlier), (same, later) in pairwise(
            sorted((seconds[p], int(fractions[p])) for p in matches)
        )
        if second == same
    ]
    if first["fraction"] and statistics.median_low(steps or [0]) != 1:
        return [(seconds[path] + int(fractions[path]) / 10**digits, path) for path in matches]
    # A count tells the frames of one second apart, so they are spread evenly over it.
    ordered = sorted(matches, key=lambda path: (seconds[path], *map(int, re.findall(r"\d+", path.stem))))
    counts = Counter(seconds.values())
    most, start = max(counts.values()), min(counts)
    return [
        (second + place / most, path)
        for second, group in groupby(ordered, seconds.__getitem__)
        for place, path in enumerate(group, most - counts[start] if second == start else 0)
    ]
