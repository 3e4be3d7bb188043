"""A profile's figures against what the workload measured itself, and against perf."""

import re

import pytest
from harness.noise import attempts, noisy
from harness.output import row
from harness.process import run
from harness.profiles import share
from harness.workloads import WORK_CPU

pytestmark = pytest.mark.accounting

SPLIT = {"sixty": 60, "thirty": 30, "ten": 10}


def pinned(argv):
    return ["taskset", "-c", WORK_CPU, *argv]


@attempts(3)
def test_60_30_10_within_two_points(corebusy, workloads):
    (report,), result = corebusy.run_json("profile", "--", *workloads.argv("split", seconds=1.2))
    assert [each["symbol"] for each in report["rows"][:3]] == list(SPLIT)
    with noisy():
        assert {name: share(report, symbol=name) for name in SPLIT} == pytest.approx(SPLIT, abs=2)
        assert report["total"]["cpu_time_s"] == pytest.approx(result.measured["cpu_s"], rel=0.02)


@attempts(3)
def test_within_two_points_of_perf_report(corebusy, workloads, tmp_path):
    data = tmp_path / "perf.data"
    perf = ["perf", "record", "-BN", "--no-bpf-event", "-e", "cpu-clock", "-F", 997, "-o", data]
    report = corebusy.report("profile", "--", *perf, *workloads.argv("split", seconds=1.2))
    table = run("perf", "report", "--stdio", "--sort", "symbol", "-i", data).stdout
    theirs = {name: float(re.search(rf"([\d.]+)% +\[\.\] {name}\b", table)[1]) for name in SPLIT}
    whole = share(report, comm="workload")
    ours = {name: 100 * share(report, symbol=name) / whole for name in SPLIT}
    with noisy():
        assert ours == pytest.approx(theirs, abs=2)


def charged_and_used(corebusy, workloads, rate, command, **settings):
    """A workload's share of its CPU, in percent: in that CPU's profile, and by its own clock."""
    argv = pinned(workloads.argv(command, **settings))
    (report,), result = corebusy.run_json(
        "profile", "-a", "-C", WORK_CPU, "-F", rate, "--by", "pid", "--", *argv
    )
    own = result.measured
    charged = sum(each["cpu_time_s"] for each in report["rows"] if each["pid"] == own["pid"])
    return 100 * charged / own["wall_s"], 100 * own["cpu_s"] / own["wall_s"]


@pytest.mark.parametrize(
    "command, settings",
    [("spin", dict(percent=10, period=0.05)), ("sleep", dict(period=0.003))],
    ids=["bursts", "sleeper"],
)
@attempts(3)
def test_idle_gaps_are_not_charged_to_the_task_that_wakes(corebusy, workloads, command, settings):
    charged, used = charged_and_used(corebusy, workloads, 999, command, seconds=1, **settings)
    with noisy():
        assert charged == pytest.approx(used, abs=0.3)


@pytest.mark.parametrize("rate", [999, 500])
@attempts(3)
def test_a_workload_in_step_with_the_rate(corebusy, workloads, rate):
    # A sampler that kept step would see it always or never.
    in_step = dict(seconds=1.5, percent=30, period=1 / rate, locked=1)
    (report,), result = corebusy.run_json("profile", "-F", rate, "--", *workloads.argv("spin", **in_step))
    used = result.measured["cpu_s"]
    with noisy():
        assert report["total"]["cpu_time_s"] == pytest.approx(used, rel=0.01)
        assert report["total"]["samples"] == pytest.approx(used * rate, rel=0.25)
        assert share(report, symbol="hot") > 85


@attempts(3)
def test_sample_count_follows_the_rate_and_cpu_time_does_not(corebusy, workloads):
    for rate in (200, 4000):
        argv = workloads.argv("spin", seconds=0.5)
        (report,), result = corebusy.run_json("profile", "-F", rate, "--", *argv)
        used = result.measured["cpu_s"]
        assert report["sampling"]["rate_hz"] == rate
        with noisy():
            assert report["total"]["samples"] == pytest.approx(used * rate, rel=0.15)
            assert report["total"]["cpu_time_s"] == pytest.approx(used, rel=0.03)
            assert row(report, symbol="hot")["cpu_percent"] == pytest.approx(100, abs=2)


@attempts(3)
def test_freq_agrees_with_a_chain_of_adds(corebusy, workloads):
    argv = pinned(workloads.argv("chain", seconds=0.6))
    (report,), result = corebusy.run_json("profile", "--", *argv)
    with noisy():
        assert report["rows"][0]["freq_mhz"] == pytest.approx(result.measured["mhz"], rel=0.02)


@attempts(3)
def test_fed_in_counters_give_each_row_its_freq(corebusy, workloads):
    # One cycle per nanosecond is 1000 MHz, whatever the TSC rate.
    roles = ["--counter", "cycles=cpu-clock", "--counter", "ref-cycles=msr/tsc/"]
    report = corebusy.report("profile", *roles, "--", *workloads.argv("split", seconds=0.4))
    assert report["sources"]["freq_mhz"] == "cycles"
    with noisy():
        for name in SPLIT:
            assert row(report, symbol=name)["freq_mhz"] == pytest.approx(1000, rel=0.02)
