"""What a program costs: wall time, CPU time and memory, its children left out."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .programs import BUILD, Argv, Figures, figures_in

# Attaching a tracepoint right after its last user left waits some 65 ms in the kernel.
PAUSE_S = 0.3
# For a second after the last perf event on a task has gone, it still slows every context switch.
TASK_EVENTS_PAUSE_S = 1.3


def medians(rounds: int, *sides: Callable[[], Figures], pause: float = PAUSE_S) -> list[Figures]:
    """Runs the sides in turn, so that the machine's drift hits all alike."""
    runs: list[list[Figures]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, results in zip(sides, runs):
            time.sleep(pause)
            results.append(side())
    return [{key: statistics.median(run[key] for run in each) for key in each[0]} for each in runs]


def _proc_fields(path: Path) -> dict[str, str]:
    pairs = (line.partition(":") for line in path.read_text().splitlines())
    return {name: value.strip() for name, _, value in pairs}


def descriptors(pid: int) -> list[dict[str, str]]:
    """The fdinfo of each descriptor. The process may close one, or end, meanwhile."""
    gone = contextlib.suppress(FileNotFoundError, ProcessLookupError)
    found = []
    with gone:
        for path in Path(f"/proc/{pid}/fdinfo").iterdir():
            with gone:
                found.append(_proc_fields(path))
    return found


def map_bytes(pid: int) -> int:
    sizes = {info["map_id"]: int(info["memlock"]) for info in descriptors(pid) if "map_id" in info}
    return sum(sizes.values())


def status_bytes(pid: int, name: str) -> int:
    return int(_proc_fields(Path(f"/proc/{pid}/status"))[name].split()[0]) * 1024


def cpu_seconds(pid: int) -> float:
    # The clock that clock_getcpuclockid(3) gives, which Python does not wrap.
    return time.clock_gettime((~pid << 3) | 2)


def measure(
    argv: Argv, watch_maps: bool = False, wraps_workload: bool = False, prefix: Sequence[str] = ()
) -> Figures:
    """Runs argv to its end: wall_s, cpu_s and memory_bytes, which is peak RSS.

    watch_maps adds the peak size of its BPF maps, and needs a run of 0.1 s or more.
    wraps_workload adds after_work_s, the time from the end of the workload to its own.
    prefix is a command that sets things up and then executes the rest; it is not measured.
    """
    reader, writer = os.pipe()
    with open(reader) as report, tempfile.TemporaryFile("w+", errors="replace") as output:
        with open(writer, "w"):
            launcher = subprocess.Popen(
                [*prefix, str(BUILD / "workloads/measure"), str(writer), *argv],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[writer],
            )
        pid, maps, started = json.loads(report.readline())["pid"], 0, time.monotonic()
        while watch_maps and launcher.poll() is None:
            maps = max(maps, map_bytes(pid))
            time.sleep(0.02 if time.monotonic() - started < 1 else 0.25)
        status = launcher.wait()
        output.seek(0)
        printed = output.read()
        if status != 0:
            raise RuntimeError(f"{argv} ended with status {status}: {printed[-2000:]}")
        figures = figures_in(report.read())
    figures["memory_bytes"] = figures["rss_bytes"] + maps
    if wraps_workload:
        figures["after_work_s"] = figures["ended_s"] - figures_in(printed)["ended_s"]
    return figures
