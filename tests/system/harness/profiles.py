"""Reads profiles, and prepares programs to be profiled."""

import shutil

from .paths import WORKLOADS


def share(report, **keys):
    """The Overhead of all rows with these keys."""
    return sum(row["overhead_percent"] for row in report["rows"] if keys.items() <= row.items())


def values(report, field):
    return {row[field] for row in report["rows"]}


def heaviest(report, **keys):
    """(dso, symbol) of the first row with these keys."""
    rows = [row for row in report["rows"] if keys.items() <= row.items()]
    assert rows, f"no row matches {keys} in {report['rows']}"
    return rows[0]["dso"], rows[0]["symbol"]


def folded_stacks(text):
    """{frames: microseconds}"""
    lines = [line.rpartition(" ") for line in text.removesuffix("\n").split("\n")]
    stacks = {tuple(stack.split(";")): int(count) for stack, _, count in lines}
    assert len(stacks) == len(lines), f"a stack is listed twice:\n{text}"
    return stacks


def copy_program(name, path):
    """Copies one of the built workloads. The new file name becomes its command name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(WORKLOADS / name, path)
    return path


def repeated(count, *argv):
    """A command that runs argv so many times, one after another."""
    return ["sh", "-c", f'for _ in $(seq {count}); do "$@" || exit; done >/dev/null', "sh", *argv]
