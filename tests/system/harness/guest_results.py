"""Reads what the sections of a guest printed."""

import re

from .output import json_lines


def reports_of(result):
    return result.expect().reports


def report_of(result):
    return result.expect().report


def kernel_nmi_counts(result):
    """How many NMIs each CPU took between two calls of nmi_counts."""
    before, after = json_lines(result.expect().stdout)
    return [last - first for first, last in zip(before, after)]


def metrics_of(result):
    """{series: value}, where a series is spelled as printed: name{label="value"}."""
    return {
        series: float(value)
        for series, value in re.findall(r"^(corebusy_.*) (\S+)$", result.expect().stdout, re.M)
    }


def words_of(text):
    """Undoes the wrapping of sentences to the width of a terminal."""
    return " ".join(text.split())


def column(rows, field):
    return [each[field] for each in rows]


def heaviest(report):
    return max(report["rows"], key=lambda each: each["overhead_percent"])
