"""The default view beside perf stat."""

from collections.abc import Iterator, Sequence

from .cost import TASK_EVENTS_PAUSE_S, measure, medians
from .programs import CPUS, EVENTS, Argv, Figures
from .programs import corebusy, figures_in, least_hooks, measuring, output_of, pinned, workload
from .table import Row

IDLE_HOOKS = "cpu_idle,local_timer_entry,irq_handler_entry,call_function_single_entry"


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
    for what, key, target in ("wall time", "wall_s", None), ("CPU time", "cpu_s", 1):
        yield Row(f"`stat -- true`, {what}", "ms", ours[key], "`perf stat true`", perf[key], target)


def back_to_back(rounds: int) -> Iterator[Row]:
    def in_a_loop(argv: Argv) -> Figures:
        measure(argv)
        return medians(5, lambda: measure(argv), pause=0)[0]

    ours, perf, floor = medians(
        rounds,
        lambda: in_a_loop(corebusy("stat -a -- true")),
        lambda: in_a_loop("perf stat -a true".split()),
        lambda: in_a_loop(workload("stat-floor")),
    )
    what = "`stat -a -- true` in a loop, wall time"
    for name, side in (what, ours), ("the same with empty programs and no output", floor):
        yield Row(name, "ms", side["wall_s"], "`perf stat -a true`", perf["wall_s"])


def ping_pong(rounds: int) -> Iterator[Row]:
    def seconds(load: Argv, tool: Sequence[str] = ()) -> float:
        return figures_in(output_of([*tool, *load]))["wall_s"]

    # Each has a baseline of its own, as the machine drifts by more than the cost.
    def slowdown(load: Argv, tool: Argv) -> Figures:
        before, watched, after = seconds(load), seconds(load, tool), seconds(load)
        return {"share": 2 * watched / (before + after) - 1}

    def floor(load: Argv) -> Figures:
        before = seconds(load)
        with least_hooks(IDLE_HOOKS):
            watched = seconds(load)
        return {"share": 2 * watched / (before + seconds(load)) - 1}

    loads = {
        "a pipe on one CPU": pinned(workload("ping-pong count=50000")),
        "UDP on one CPU": pinned(workload("udp-ping-pong count=30000")),
        "a pipe across CPUs": pinned(workload(f"ping-pong count=10000 other={CPUS[0]}")),
        "UDP across CPUs": pinned(workload(f"udp-ping-pong count=10000 other={CPUS[0]}")),
    }
    for name, load in loads.items():
        ours, perf = medians(
            rounds,
            lambda: slowdown(load, corebusy("stat -a --")),
            lambda: slowdown(load, "perf stat -a --".split()),
            pause=0,
        )
        what = f"slowdown of a ping-pong by `stat -a`, {name}"
        yield Row(what, "%", ours["share"], "`perf stat -a`", perf["share"], under=0)
    (least,) = medians(rounds, lambda: floor(loads["a pipe across CPUs"]), pause=0)
    yield Row("a pipe across CPUs, under idle hooks that only read the clock", "%", least["share"])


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
