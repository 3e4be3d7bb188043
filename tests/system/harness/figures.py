"""Picks figures and messages out of what `stat` printed."""

import csv
import io
import re

from .output import only


def event(holder, name):
    """An event of a report or of a task's row."""
    return only([each for each in holder["events"] if each["name"] == name])


def count(holder, name):
    return event(holder, name)["count"]


def rows(report, **keys):
    return [each for each in report["rows"] if keys.items() <= each.items()]


def cpu_time(some_rows):
    return sum(each["cpu_time_s"] for each in some_rows)


def csv_rows(text):
    """Parses CSV that must have one header, distinct names and lines of one width."""
    header, *lines = csv.reader(io.StringIO(text, newline=""), strict=True)
    assert len(set(header)) == len(header) and header not in lines
    return [dict(zip(header, line, strict=True)) for line in lines]


def complaint(result):
    """The message of a run that was refused: one line on stderr, and nothing else."""
    assert result.stdout == ""
    message = only(result.stderr.splitlines())
    assert message.startswith("corebusy: ")
    return message


def without_host_notes(stderr):
    """Another BPF user can make the kernel skip samples, and some kernels hide context switches."""
    return re.sub(r".*corebusy: (Lost: [\d,]+ samples? skipped |Unavailable: some context switches: ).*\n", "", stderr)
