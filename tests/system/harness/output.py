"""What a finished program printed, and strict parsing of it."""

import functools
import json
import math
from dataclasses import dataclass

import jsonschema

from .paths import SCHEMA


def _finite(text):
    assert math.isfinite(float(text)), f"{text} is not a JSON number"
    return float(text)


def _without_duplicates(pairs):
    assert len(dict(pairs)) == len(pairs), f"duplicate key in {pairs}"
    return dict(pairs)


def json_lines(text):
    """Parses JSON Lines. Rejects NaN, infinities, duplicate keys, bad UTF-8 and a torn line."""
    *lines, rest = text.encode().split(b"\n")
    assert not rest, f"unfinished line: {rest!r}"
    strict = dict(parse_constant=_finite, parse_float=_finite, object_pairs_hook=_without_duplicates)
    return [json.loads(line, **strict) for line in lines]


@functools.cache
def _validator():
    schema = json.loads(SCHEMA.read_text())
    return jsonschema.validators.validator_for(schema)(schema)


def parse_reports(text):
    """Parses corebusy's JSON output and checks each report against the published schema."""
    reports = json_lines(text)
    for report in reports:
        _validator().validate(report)
    return reports


def only(items):
    assert len(items) == 1, f"expected exactly one: {items}"
    return items[0]


def row(report, **keys):
    """The one row with these keys: row(report, cpu=1)."""
    found = [each for each in report["rows"] if keys.items() <= each.items()]
    assert len(found) == 1, f"{len(found)} rows match {keys} in {report['rows']}"
    return found[0]


def decode(data):
    """Keeps bytes that are not UTF-8 as surrogates, which json_lines then refuses."""
    return data.decode(errors="surrogateescape")


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def expect(self, status=0):
        assert self.status == status, f"status {self.status}, not {status}:\n{self.stderr}"
        return self

    @property
    def reports(self):
        return parse_reports(self.stdout)

    @property
    def report(self):
        return only(self.reports)

    @property
    def measured(self):
        """A workload's own measurements."""
        return only(json_lines(self.expect().stdout))
