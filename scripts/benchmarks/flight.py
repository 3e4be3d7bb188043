"""The flight recorder: what a day costs, and how soon a minute of it is on the screen."""

import time
from collections.abc import Iterator
from pathlib import Path

from .cost import cpu_seconds, map_bytes, measure, medians, status_bytes
from .programs import BUILD, CPUS, corebusy, measuring, output_of, pinned, running, workload
from .table import Row

DAY_S = 86_400
# As in corebusy-record.service.
RECORDER = "record -o flight --keep 24h --keep-size 2G --by cgroup"


def minute_of_a_day(rounds: int) -> Iterator[Row]:
    """A fed-in machine of 8 CPUs, with 20 tasks and 50 symbols in each second."""
    for name, seconds in {"day": DAY_S, "minute": 60}.items():
        # Standard output is written directly, which is far quicker for so many frames.
        script = f'"$0" - 8 20 5 50 {seconds} >{name}'
        output_of(["sh", "-c", script, str(BUILD / "make_recording")])
    for limits in ["--from 12h --to 721m", "--from -1m", "--from 03:12 --to 03:13"]:
        part, alone = medians(
            rounds,
            lambda: measure(corebusy(f"report day {limits} -o /dev/null")),
            lambda: measure(corebusy("report minute -o /dev/null")),
            pause=0,
        )
        title = f"`report {limits}` of a day"
        yield Row(title, "ms", part["wall_s"], "that minute alone", alone["wall_s"], under=0.1)


def cost_of_a_day(rounds: int) -> Iterator[Row]:
    """Scaled from 20 s for each round, with one CPU kept busy."""

    def used(pid: int) -> tuple[float, int]:
        return cpu_seconds(pid), sum(each.stat().st_size for each in Path("flight").iterdir())

    seconds = 20 * rounds
    with running(pinned(workload(f"split seconds={seconds + 60}"))), measuring(RECORDER) as pid:
        time.sleep(3)
        cpu_before, bytes_before = used(pid)
        time.sleep(seconds)
        cpu_after, bytes_after = used(pid)
        memory = status_bytes(pid, "VmHWM") + map_bytes(pid)
    title = f"flight recorder on {len(CPUS)} CPUs"
    yield Row(f"{title}, disk per day", "MB", (bytes_after - bytes_before) / seconds * DAY_S)
    yield Row(f"{title}, process time as a share of one CPU", "%", (cpu_after - cpu_before) / seconds)
    yield Row(f"{title}, peak RSS and maps", "MB", memory)
