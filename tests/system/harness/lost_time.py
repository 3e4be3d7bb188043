"""Reads the reports of `corebusy why`."""

from pytest import approx

from .output import only


def cause(report, name):
    return only([each for each in report["causes"] if each["cause"] == name])


def first_cause(report):
    """Its name, and its first culprit's."""
    largest = report["causes"][0]
    return largest["cause"], largest["culprits"][0]["name"] if largest["culprits"] else None


def points(percent):
    return approx(percent, abs=2)


def assert_adds_up(report):
    total, causes = report["total"], report["causes"]
    taken = sum(each["time_s"] for each in causes if each["cause"] != "slow_clock")
    assert total["running_s"] + taken == approx(total["wanted_s"], abs=1e-6)
    assert sum(each["percent"] for each in causes) == approx(total["lost_percent"], abs=0.01)
    assert [each["time_s"] for each in causes] == sorted((each["time_s"] for each in causes), reverse=True)
    for each in causes:
        if each["culprits"]:
            assert sum(one["time_s"] for one in each["culprits"]) == approx(each["time_s"], abs=2e-6)
