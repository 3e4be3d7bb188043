"""Windows: their deadlines, and that nothing is lost between them."""

import signal
import statistics
import time
from datetime import datetime

import pytest
from pytest import approx

from harness.figures import count, cpu_time, rows
from harness.noise import attempts, noisy
from harness.process import wait_until


def test_default_is_one_report_after_one_second(corebusy):
    report = corebusy.report()
    assert (report["view"], report["by"]) == ("stat", ["cpu"])
    assert 0.99 < report["duration_s"] < 1.3
    assert datetime.fromisoformat(report["time"]).timestamp() == approx(time.time(), abs=2)
    assert report["overhead"]["self_cpu_ns"] > 0 and not any(report["lost"].values())


@pytest.mark.sanitize
@pytest.mark.parametrize("by", ["cpu", "process"])
def test_intervals_add_up_to_the_summary(corebusy, workloads, by):
    workloads.start("children", count=2000)
    *intervals, summary = corebusy.reports("-I", "20ms", "-n", 10, "--summary", "--by", by)
    assert len(intervals) == 10 and summary["summary"]
    assert not any("summary" in each for each in intervals)
    assert sum(each["duration_s"] for each in intervals) == approx(summary["duration_s"], abs=1e-7)
    assert cpu_time(each["total"] for each in intervals) == approx(cpu_time([summary["total"]]), rel=1e-3)
    for name in ("context-switches", "page-faults"):
        assert sum(count(each, name) for each in intervals) == count(summary, name) > 0
    key = "pid" if by == "process" else by
    for whole in summary["rows"]:
        parts = [part for each in intervals for part in rows(each, **{key: whole[key]})]
        assert cpu_time(parts) == approx(cpu_time(rows(summary, **{key: whole[key]})), rel=1e-3, abs=1e-7)


@pytest.mark.sanitize
def test_no_fault_is_lost_between_intervals(corebusy, workloads):
    faults = workloads.argv("faults", count=100_000)
    intervals, result = corebusy.run_json("-I", "5ms", "--", *faults)
    total = sum(count(each, "page-faults") or 0 for each in intervals)
    assert len(intervals) > 3
    # Beside the loop there are the faults of exec and exit, which each oracle cuts differently.
    assert total == approx(result.measured["process_faults"], abs=30)
    assert total == approx(count(corebusy.report("--", *faults), "page-faults"), abs=10)


@attempts(3)
def test_deadlines_do_not_drift(corebusy):
    reports = corebusy.reports("-I", "10ms", "-n", 100, "-e", "cs")
    assert len(reports) == 100
    lateness = [each["elapsed_s"] - 0.01 * number for number, each in enumerate(reports, 1)]
    times = [datetime.fromisoformat(each["time"]).timestamp() for each in reports]
    with noisy():
        assert abs(statistics.median(lateness[-10:])) < 0.002
        assert times[-1] - times[0] == approx(reports[-1]["elapsed_s"] - reports[0]["elapsed_s"], abs=0.003)


@pytest.mark.sanitize
@pytest.mark.accounting
@attempts(3)
def test_shortest_interval_sees_the_load(corebusy, workloads):
    workloads.start("spin", percent=50, period=0.003, seconds=30)
    reports = corebusy.reports("-I", "1ms", "-n", 50, "-e", "cs")
    assert len(reports) == 50
    busy = sum(report["total"]["cpu_time_s"] for report in reports)
    with noisy():
        assert busy > 0.3 * reports[-1]["elapsed_s"]


@attempts(3)
def test_duration_cuts_the_last_interval_short(corebusy):
    reports = corebusy.reports("-I", 0.1, "-d", 0.25)
    with noisy():
        assert [each["duration_s"] for each in reports] == approx([0.1, 0.1, 0.05], abs=0.02)


@attempts(3)
def test_duration_that_ends_on_a_deadline_adds_no_empty_report(corebusy):
    reports = corebusy.reports("-I", 0.05, "-d", 0.15)
    assert len(reports) <= 3
    with noisy():  # a late wake-up joins two intervals
        assert len(reports) == 3


@pytest.mark.parametrize("by", ["cpu", "process"])
@attempts(2)
def test_stop_gives_one_long_interval_and_no_catching_up(corebusy, workloads, by):
    with workloads.start("spin", seconds=30):
        stat = corebusy.start("-I", 0.05, "-n", 8, "--by", by, "--format=json")
        wait_until(lambda: stat.stdout)
        stat.send_signal(signal.SIGSTOP)
        time.sleep(1.2)
        stat.send_signal(signal.SIGCONT)
        reports = stat.wait().expect().reports
    *ordinary, long = sorted(reports, key=lambda each: each["duration_s"])
    assert sum(each["duration_s"] for each in reports) == approx(reports[-1]["elapsed_s"], abs=1e-6)
    with noisy():
        assert long["duration_s"] > 1.15 and long["total"]["cpu_time_s"] > 0.9 * long["duration_s"]
        # Only the interval that regains the schedule may be short.
        assert ordinary[1]["duration_s"] > 0.03
