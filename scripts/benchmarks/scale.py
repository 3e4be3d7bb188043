"""`report` on large fed-in recordings, against those of a tenth the size."""

from collections.abc import Iterator

from .cost import measure, medians
from .programs import BUILD, Figures, corebusy, output_of
from .table import Row

# CPUs, tasks, cgroups and symbols.
FULL_SIZE = [1024, 100_000, 10_000, 100_000]
INTERVALS = 3
VIEWS = [
    "--view stat --by cpu",
    "--view stat --by process",
    "--view stat --by process --format json",
    "--view stat --by cgroup",
    "--view profile",
    "--view profile --format folded",
]
# Linear growth is 10x. Sorting and cache misses add some; quadratic growth would be 100x.
MOST_TIME, MOST_MEMORY = 15, 11


def _growth(title: str, full: Figures, tenth: Figures) -> Iterator[Row]:
    for what, unit, key, most in [
        ("CPU time", "ms", "cpu_s", MOST_TIME),
        ("peak RSS", "MB", "memory_bytes", MOST_MEMORY),
    ]:
        yield Row(f"{title}, {what}", unit, full[key], "a tenth the size", tenth[key], max_ratio=most)


def large_machine(rounds: int) -> Iterator[Row]:
    for name, divisor in {"full": 1, "tenth": 10}.items():
        sizes = [size // divisor for size in FULL_SIZE]
        output_of([str(BUILD / "make_recording"), name, *map(str, [*sizes, INTERVALS])])
    for view in VIEWS:
        full, tenth = medians(
            rounds,
            lambda: measure(corebusy(f"report full {view} -o /dev/null")),
            lambda: measure(corebusy(f"report tenth {view} -o /dev/null")),
            pause=0,
        )
        yield from _growth(f"`report {view}`, large machine", full, tenth)


def deep_stacks(rounds: int) -> Iterator[Row]:
    """850,000 distinct stacks of 100 frames, each drawn at random from 10,000 functions."""
    for name, intervals in {"full": 170, "tenth": 17}.items():
        output_of([str(BUILD / "make_recording"), name, "5000", "100", "10000", str(intervals)])
    for view in ["-g", "--format folded"]:
        full, tenth = medians(
            rounds,
            lambda: measure(corebusy(f"report full {view} -o /dev/null")),
            lambda: measure(corebusy(f"report tenth {view} -o /dev/null")),
            pause=0,
        )
        title = f"`report {view}`, 850,000 stacks of 100 frames"
        yield Row(f"{title}, peak RSS", "MB", full["memory_bytes"], under=400e6)
        yield from _growth(title, full, tenth)
