"""`corebusy why` beside a bpftrace script and perf sched, and its memory with many cgroups."""

import contextlib
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .cost import TASK_EVENTS_PAUSE_S, measure, medians
from .programs import Figures, corebusy, least_hooks, output_of, pinned
from .table import Row

SUM_WAITS = """
tracepoint:sched:sched_wakeup, tracepoint:sched:sched_wakeup_new { @queued[args->pid] = nsecs; }
tracepoint:sched:sched_switch {
  if (args->prev_state == 0) { @queued[args->prev_pid] = nsecs; }
  $since = @queued[args->next_pid];
  if ($since) { @waited[args->next_pid] = sum(nsecs - $since); }
  delete(@queued[args->next_pid]);
}
"""


def switch_cost(rounds: int) -> Iterator[Row]:
    pipe = pinned("perf bench sched pipe -l 100000".split())

    def switch_seconds(argv: Sequence[str]) -> float:
        (microseconds,) = re.findall(r"([\d.]+) usecs/op", output_of(list(argv)))
        return float(microseconds) * 1e-6 / 2

    def added_by(argv: Sequence[str]) -> Figures:
        switch_seconds(pipe)  # The first run after a pause is slow.
        alone = switch_seconds(pipe)
        return {"added_s": switch_seconds(argv) - alone}

    def floor(tracepoints: str) -> Figures:
        switch_seconds(pipe)
        alone = switch_seconds(pipe)
        with least_hooks(tracepoints):
            return {"added_s": switch_seconds(pipe) - alone}

    sides = medians(
        rounds,
        lambda: added_by([*corebusy("why -a --"), *pipe]),
        lambda: added_by(["bpftrace", "-e", SUM_WAITS, "-c", "/usr/bin/env " + " ".join(pipe)]),
        lambda: added_by([*"perf sched record -o sched.data --".split(), *pipe]),
        lambda: floor("sched_switch,sched_wakeup"),
        lambda: floor("sched_switch"),
        pause=TASK_EVENTS_PAUSE_S,
    )
    ours, script, perf, both_hooks, switch_hook = (side["added_s"] for side in sides)
    yield Row("`why`, added per context switch", "ns", ours, "a bpftrace script", script, 0.5)
    yield Row("the same", "ns", ours, "`perf sched record`", perf, 0.25)
    yield Row("hooks on switches and wake-ups that only read the clock", "ns", both_hooks)
    yield Row("the one on switches alone", "ns", switch_hook)


@contextlib.contextmanager
def _busy_cgroups(count: int) -> Iterator[None]:
    """One shell that keeps moving through so many cgroups."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    top = Path(next(m[1] for m in mounts if m[2] == "cgroup2"), f"corebusy-bench-{os.getpid()}")
    paths = [top, *(top / str(number) for number in range(count))]
    for path in paths:
        path.mkdir()
    tour = f'while :; do for each in {top}/*/; do echo $$ >"$each/cgroup.procs"; done; done'
    shell = subprocess.Popen(["sh", "-c", tour])
    try:
        time.sleep(0.2)
        yield
    finally:
        shell.kill()
        shell.wait()
        for path in reversed(paths):
            path.rmdir()


def memory(rounds: int) -> Iterator[Row]:
    def peak(cgroups: int) -> float:
        with _busy_cgroups(cgroups):
            (side,) = medians(rounds, lambda: measure(corebusy("why --by cgroup -d 3"), True))
        return side["memory_bytes"]

    few, some, many = peak(1), peak(1000), peak(10_000)
    name = "`why --by cgroup`, memory added by 10,000 cgroups"
    yield Row(name, "MB", many - few, "10 times that of 1,000", 10 * (some - few), 1.2)
