"""Compares what corebusy reported with the simulated PMU's truth."""

from pytest import approx

from .output import json_lines, only, parse_reports, row


class Observed:
    """What a section printed: corebusy's reports, the loads' own lines, and the truth."""

    def __init__(self, result):
        self.stderr = result.stderr
        self.reports, self.loads, self.truths, self.text = [], [], [], ""
        for line in result.expect().stdout.splitlines(keepends=True):
            if not line.startswith("{"):
                self.text += line
            elif "schema" in (fields := only(json_lines(line))):
                self.reports += parse_reports(line)
            elif "truth" in fields:
                self.truths.append(fields["truth"])
            else:
                self.loads.append(fields)

    @property
    def report(self):
        return only(self.reports)

    @property
    def truth(self):
        """A list with an entry for each CPU."""
        return only(self.truths)

    def assert_cpus_are_true(self, report=None, lost_reads=0):
        report = report or self.report
        assert report["rows"] and report["lost"]["reads"] == lost_reads
        for each in report["rows"]:
            assert_true(row(report, cpu=each["cpu"]), self.truth[each["cpu"]])


def combined(cpus):
    """The truth of several CPUs together."""
    busy_s = sum(cpu["cpu_time_s"] for cpu in cpus)
    return {
        "cpu_time_s": busy_s,
        "cpu_percent": 100 * busy_s / sum(cpu["duration_s"] for cpu in cpus),
        "freq_mhz": sum(cpu["freq_mhz"] * cpu["cpu_time_s"] for cpu in cpus) / busy_s,
        "nmi_count": sum(cpu["nmi_count"] for cpu in cpus),
    }


def clock(mhz):
    """A Freq must be within 1%."""
    return approx(mhz, rel=0.01)


def share(percent):
    """A CPU% must be within 1 point."""
    return approx(percent, abs=1)


def assert_true(figures, truth):
    assert figures["freq_mhz"] == clock(truth["freq_mhz"])
    assert figures["cpu_percent"] == share(truth["cpu_percent"])
    assert figures["nmi_count"] == truth["nmi_count"]


def sources_of(report):
    return report["sources"]["freq_mhz"], report["sources"]["cpu_percent"]
