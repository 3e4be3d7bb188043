"""How often `--compare` marks a difference that is not there, and misses one that is."""

import json
from collections.abc import Iterator
from pathlib import Path

from .programs import corebusy, output_of
from .table import Row

SIZE = 30_000_000
TOTALS = ["elapsed_s", "cpu_time_s", "clock_cycles"]


def _verdicts(second: str) -> tuple[bool, bool]:
    """Whether anything at all is marked, and whether the total CPU time is marked as more."""
    both = json.loads(output_of(corebusy(f"report first --compare {second} --format json")))
    marks = [both["total"][f"{field}_significant"] for field in TOTALS]
    marks += [row["cpu_time_s_significant"] for row in both["rows"]]
    return any(marks), both["total"]["cpu_time_s_significant_percent"] > 0


def false_alarms(rounds: int) -> Iterator[Row]:
    """md5sum of a file, of the same again, and of one that is 5% longer; 10 runs each."""
    Path("usual").write_bytes(bytes(SIZE))
    Path("longer").write_bytes(bytes(SIZE * 105 // 100))
    alarms = misses = 0
    for _ in range(rounds):
        for name, file in {"again": "usual", "first": "usual", "slower": "longer"}.items():
            Path(name).unlink(missing_ok=True)
            output_of(corebusy(f"record -r 10 --warmup 1 -o {name} -- md5sum {file}"))
        alarms += _verdicts("again")[0]
        misses += not _verdicts("slower")[1]
    yield Row("`--compare` of a program with itself, false alarms", "%", alarms / rounds, under=0.051)
    yield Row("`--compare` with a 5% slowdown, missed", "%", misses / rounds, under=0.101)
