"""What the kernel says about this machine and its processes, as an oracle."""

import contextlib
import os
import re
import time
from pathlib import Path

from .process import run

CPUS = sorted(int(line.split()[0][3:]) for line in Path("/proc/stat").read_text().splitlines()
              if line.startswith("cpu") and line[3].isdigit())
PMUS = Path("/sys/bus/event_source/devices")
HAS_PMU = any(pmu.name.startswith(("cpu", "armv")) for pmu in PMUS.iterdir())
HAS_TSC = (PMUS / "msr/events/tsc").exists()
# Feeds the better sources from an event that never counts, so that the last resorts are used.
WITHOUT_COUNTERS = [f"--counter={role}=dummy" for role in ("cycles", "ref-cycles", "aperf", "mperf")]


def interrupts(cpu, *names):
    """The count on one CPU: of the named lines of /proc/interrupts, or of all."""
    header, *lines = map(str.split, Path("/proc/interrupts").read_text().splitlines())
    column = 1 + header.index(f"CPU{cpu}")
    per_cpu = [line for line in lines if len(line) > len(header) + 1]
    return sum(int(line[column]) for line in per_cpu if not names or line[0][:-1] in names)


def stolen_seconds(cpu):
    line = re.search(rf"^cpu{cpu} .*", Path("/proc/stat").read_text(), re.M)[0]
    return int(line.split()[8]) / os.sysconf("SC_CLK_TCK")


def process_cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid gives


def descriptor_fields(pid, name):
    """The values of a field in the fdinfo of a process, such as map_id."""
    lines = []
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # closed since it was listed
            lines += info.read_text().splitlines()
    return [line.split()[1] for line in lines if line.startswith(f"{name}:")]


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def heap_bytes(pid):
    """Without the program's own code, which is paged in whenever a new path is taken."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def perf_stat(events, *args):
    """The counts of `perf stat`, by event."""
    result = run("perf", "stat", "-x,", "--log-fd=2", "-e", ",".join(events), *args)
    lines = [line.split(",") for line in result.stderr.splitlines()]
    return {line[2]: float(line[0]) for line in lines if len(line) > 2 and line[2] in events}
