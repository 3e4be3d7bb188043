"""The views per task beside perf stat, pidstat and top."""

import re
import time
from collections.abc import Iterator, Sequence

from .cost import TASK_EVENTS_PAUSE_S, cpu_seconds, measure, medians
from .programs import EVENTS, Argv, Figures, corebusy, output_of, pinned, running, workload
from .table import Row


def switch_cost(rounds: int) -> Iterator[Row]:
    events = EVENTS.replace("cpu-clock", "task-clock")
    # The hook counts these itself, and so reads no perf event.
    fewer = events.removesuffix(",page-faults")

    def switch_seconds(tool: Sequence[str] = ()) -> float:
        output = output_of([*tool, *pinned("perf bench sched pipe -l 50000".split())])
        (microseconds,) = re.findall(r"([\d.]+) usecs/op", output)
        return float(microseconds) * 1e-6 / 2  # An op is there and back.

    # Each has a baseline of its own, as the machine drifts by more than the cost.
    def added_by(tool: Sequence[str]) -> Figures:
        switch_seconds()  # The first run after a pause is slow.
        alone = switch_seconds()
        return {"added_s": switch_seconds(tool) - alone}

    sides = medians(
        rounds,
        lambda: added_by(corebusy(f"stat -e {events} --")),
        lambda: added_by(f"perf stat -e {events} --".split()),
        lambda: added_by(corebusy(f"stat -e {fewer} --")),
        lambda: added_by(f"perf stat -e {fewer} --".split()),
        pause=TASK_EVENTS_PAUSE_S,
    )
    ours, perf, ours_fewer, perf_fewer = (side["added_s"] for side in sides)
    yield Row("added per context switch", "ns", ours, "`perf stat`", perf, 0.5)
    yield Row("the same without page-faults", "ns", ours_fewer, "`perf stat`", perf_fewer, 0.5)


def sleeping_tasks(rounds: int) -> Iterator[Row]:
    with running(workload("sleepers count=10000 seconds=1e6 ready=0"), signals_ready=True):
        ours, peer = medians(
            rounds,
            lambda: measure(corebusy("stat --by process -I 1s -n 3")),
            lambda: measure("pidstat 1 3".split()),
        )
    name = "`stat --by process -I 1s -n 3`, 10,000 sleeping tasks, CPU time"
    yield Row(name, "ms", ours["cpu_s"], "`pidstat 1 3`", peer["cpu_s"], 0.1)


def _cpu_per_refresh(argv: Argv) -> Figures:
    refreshes = 3
    tmux = "tmux -S tmux.socket -f /dev/null".split()
    pid = int(output_of(tmux + "new-session -d -x 120 -y 40 -P -F #{pane_pid}".split() + argv))
    try:
        # Starts counting after start-up, halfway between two refreshes.
        time.sleep(0.5)
        before = cpu_seconds(pid)
        time.sleep(refreshes)
        return {"cpu_s": (cpu_seconds(pid) - before) / refreshes}
    finally:
        output_of([*tmux, "kill-server"])


def live_view(rounds: int) -> Iterator[Row]:
    ours, peer = medians(
        rounds,
        lambda: _cpu_per_refresh(corebusy("top -I 1s")),
        lambda: _cpu_per_refresh("top -d 1".split()),
    )
    yield Row("`top`, CPU time per refresh", "µs", ours["cpu_s"], "`top -d 1`", peer["cpu_s"], 0.5)
