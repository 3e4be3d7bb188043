"""Scrapes `corebusy serve`, and parses the Prometheus text format strictly."""

import http.client
import math
import re
import socket

from .output import only
from .process import TIMEOUT_S, run

_LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\n])*)"'
_SAMPLE = re.compile(rf"(?P<name>\w+)(?P<labels>\{{{_LABEL}(?:,{_LABEL})*\}})? (?P<value>\S+)")


def _unescape(text):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


class Metrics:
    """Refuses bad UTF-8, a torn line, a timestamp, NaN and a series that comes twice."""

    def __init__(self, data):
        self.text = data.decode() if isinstance(data, bytes) else data
        *lines, rest = self.text.split("\n")
        assert lines and not rest, f"unfinished line: {rest!r}"
        self.samples = {}
        for line in (line for line in lines if not line.startswith("#")):
            match = _SAMPLE.fullmatch(line)
            assert match, f"bad sample: {line!r}"
            labels = re.findall(_LABEL, match["labels"] or "")
            series = match["name"], frozenset((key, _unescape(value)) for key, value in labels)
            assert series not in self.samples, f"repeated series: {line!r}"
            self.samples[series] = float(match["value"])
            assert math.isfinite(self.samples[series]), line

    def find(self, name, /, **labels):
        """[(labels, value)] of corebusy_NAME."""
        wanted = {(key, str(value)) for key, value in labels.items()}
        return [
            (dict(own), value)
            for (family, own), value in self.samples.items()
            if family == f"corebusy_{name}" and wanted <= own
        ]

    def value(self, name, /, **labels):
        return only(self.find(name, **labels))[1]

    def total(self, name):
        return sum(value for _, value in self.find(name))

    def labels(self, name, label):
        return {labels[label] for labels, _ in self.find(name)}

    @property
    def read_at(self):
        return self.value("last_success_timestamp_seconds")

    def assert_follows(self, earlier):
        """No counter has fallen, or gone unless it was displaced."""
        displaced = self.total("displaced_cgroups_total") > earlier.total("displaced_cgroups_total")
        for series, value in earlier.samples.items():
            if series[0].endswith("_total") and (series in self.samples or not displaced):
                assert self.samples[series] >= value, series

    def assert_clean(self):
        """By Prometheus's own parser and linter."""
        script = 'printf %s "$0" | promtool check metrics'
        result = run("sh", "-c", script, self.text)
        assert result.stdout + result.stderr == ""


class Endpoint:
    """A running `corebusy serve` on a free loopback port."""

    def __init__(self, corebusy, *args, listen="127.0.0.1:0", **options):
        self.process = corebusy.start("serve", "--listen", listen, *args, **options)
        host, port = re.search(r"http://\[?(.+?)]?:(\d+)/metrics", self.process.stderr).groups()
        self.address = host, int(port)

    def connect(self):
        return socket.create_connection(self.address, TIMEOUT_S)

    def request(self, method="GET", path="/metrics", **options):
        """The response, with its body in .data."""
        connection = http.client.HTTPConnection(*self.address, timeout=TIMEOUT_S)
        try:
            connection.request(method, path, **options)
            response = connection.getresponse()
            response.data = response.read()
            return response
        finally:
            connection.close()

    def scrape(self):
        response = self.request()
        assert response.status == 200
        return Metrics(response.data)
