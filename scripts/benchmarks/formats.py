"""Each command in each format, to find the slowest. These have no peer and no target."""

from collections.abc import Iterator
from pathlib import Path

from .cost import measure, medians
from .programs import corebusy, running, workload
from .table import Row

FORMATS = {
    "stat": ["table", "json", "csv", "html"],
    "stat --by process": ["table", "json", "csv"],
    "stat --by cgroup": ["table"],
    "why": ["table", "json", "csv"],
    "nmi": ["table", "json", "csv"],
    "profile": ["table", "json", "csv", "folded", "svg", "pprof", "html"],
    "profile --by line": ["table"],
}
VIEWS = [f"{view} --format {name}" for view, names in FORMATS.items() for name in names]
RECORDINGS = {"small": "-d 0.2", "large": "-d 3 -I 1ms -F 4999"}


def live(rounds: int) -> Iterator[Row]:
    with running(workload("execs count=1e9")):
        for arguments in ["check", *(f"{view} -d 0.1" for view in [*VIEWS, "stat -x ,"])]:
            (cost,) = medians(rounds, lambda: measure(corebusy(arguments)))
            wall = f"{cost['wall_s'] * 1e3:.0f} ms wall time"
            yield Row(f"`{arguments}` ({wall}), CPU time", "ms", cost["cpu_s"])


def recorded(rounds: int) -> Iterator[Row]:
    for name, settings in RECORDINGS.items():
        with running(workload("execs count=1e9")):
            cost = measure(corebusy(f"record -a -g --samples --by process {settings} -o {name}"))
        size = f"{Path(name).stat().st_size / 1e3:,.0f} kB"
        yield Row(f"`record -g --samples {settings}` ({size}), CPU time", "ms", cost["cpu_s"])
        for options in [*(f"--view {view}" for view in VIEWS), "-D", "--by time", f"--compare {name}"]:
            arguments = f"report {name} {options}"
            # Reading a recording attaches nothing, so there is nothing to wait out.
            (cost,) = medians(rounds, lambda: measure(corebusy(arguments)), pause=0)
            memory = f"{cost['memory_bytes'] / 1e6:.1f} MB"
            yield Row(f"`{arguments}` ({memory} RSS), wall time", "ms", cost["wall_s"])
