"""The default view beside perf stat."""

from collections.abc import Iterator

from .cost import TASK_EVENTS_PAUSE_S, measure, medians
from .programs import EVENTS, Figures, corebusy, figures_in, measuring, output_of, pinned, workload
from .table import Row


def start_up(rounds: int) -> Iterator[Row]:
    ours, perf, floor = medians(
        rounds,
        lambda: measure(corebusy("stat -a -- true")),
        lambda: measure("perf stat -a true".split()),
        lambda: measure(workload("stat-floor")),
    )
    # Around `true` the maps are gone before they can be read.
    held = measure(corebusy("stat -a -- sleep 0.2"), watch_maps=True)
    memory = ours["rss_bytes"] + held["memory_bytes"] - held["rss_bytes"]
    name, peer = "`stat -a -- true`", "`perf stat -a true`"
    yield Row(f"{name}, wall time", "ms", ours["wall_s"], peer, perf["wall_s"], 0.5)
    yield Row("the same with empty programs and no output", "ms", floor["wall_s"], peer, perf["wall_s"])
    yield Row(f"{name}, peak RSS and maps", "MB", memory, peer, perf["memory_bytes"], 0.33)


def one_command(rounds: int) -> Iterator[Row]:
    ours, perf = medians(
        rounds,
        lambda: measure(corebusy("stat -- true")),
        lambda: measure("perf stat true".split()),
        pause=TASK_EVENTS_PAUSE_S,
    )
    for what, key in ("wall time", "wall_s"), ("CPU time", "cpu_s"):
        yield Row(f"`stat -- true`, {what}", "ms", ours[key], "`perf stat true`", perf[key])


def short_intervals(rounds: int) -> Iterator[Row]:
    arguments, peer = "stat -I 10ms -n 300", "perf stat -a -A -I 10 --interval-count 300"
    ours, perf = medians(
        rounds,
        lambda: measure(corebusy(f"{arguments} -e {EVENTS}")),
        lambda: measure(f"{peer} -e {EVENTS}".split()),
    )
    yield Row(f"`{arguments}`, CPU time", "ms", ours["cpu_s"], f"`{peer}`", perf["cpu_s"], 0.5)


def stolen_time(rounds: int) -> Iterator[Row]:
    def alone() -> Figures:
        return figures_in(output_of(pinned(workload("gaps seconds=1"))))

    def watched() -> Figures:
        with measuring("stat -I 1s"):
            return alone()

    # The cost is a hundredth of the noise, so this needs more rounds than the others.
    both = medians(3 * rounds, watched, alone)
    for key, name in ("stolen_s", "all gaps"), ("interrupted_s", "gaps under 50 µs"):
        ours, base = (side[key] / side["wall_s"] for side in both)
        what = f"time `stat -I 1s` takes from a busy CPU, {name}"
        yield Row(what, "%", ours, "nothing running", base, under=0.0005)
