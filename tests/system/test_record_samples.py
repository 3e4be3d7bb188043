"""`record --samples` and `report -D`."""

import csv
import io
import re
import signal

import pytest
from harness.output import row
from harness.workloads import WORK_CPU


def dumped(corebusy, directory, *options):
    reports = corebusy.reports("report", "-D", *options, cwd=directory)
    return [sample for report in reports for sample in report["rows"]]


@pytest.mark.sanitize
def test_dump_has_each_sample_of_the_profile(corebusy, workloads, tmp_path):
    spinner = workloads.start("spin", seconds=60, cpu=WORK_CPU)
    corebusy.run("record", "--samples", "-p", spinner.pid, "-I", 0.1, "-n", 3, cwd=tmp_path)
    profile, samples = corebusy.report("report", cwd=tmp_path), dumped(corebusy, tmp_path)
    hot = [sample for sample in samples if sample["symbol"] == "hot"]
    assert len(samples) == profile["total"]["samples"]
    assert len(hot) == row(profile, symbol="hot")["samples"]
    tasks = {(each["cpu"], each["pid"], each["tid"], each["comm"], each["dso"]) for each in hot}
    assert tasks == {(WORK_CPU, spinner.pid, spinner.pid, "workload", "workload")}
    assert all(0 < each["busy_ns"] <= each["interval_ns"] for each in hot)
    assert None not in [each["cpu_percent"] for each in hot]
    for field in ("freq_mhz", "cpu_percent", "core_busy_percent"):
        known = [each for each in hot if each[field] is not None]  # the clock probe can miss
        assert len(known) > 0.8 * len(hot)
        mean = sum(each[field] * each["busy_ns"] for each in known) / sum(each["busy_ns"] for each in known)
        assert mean == pytest.approx(row(profile, symbol="hot")[field], rel=0.01)

    table = corebusy.run("report", "-D", cwd=tmp_path).stdout
    assert len(re.findall(r"^\d{4}-.* \[\.\] hot$", table, re.M)) == len(hot)
    text = corebusy.run("report", "-D", "--format", "csv", cwd=tmp_path).stdout
    times = [each["time"] for each in csv.DictReader(io.StringIO(text))]
    assert times == [each["time"] for each in samples] == sorted(set(times))


def test_samples_of_several_cpus_are_in_order_of_time(corebusy, workloads, tmp_path):
    workloads.start("spin", seconds=60, cpu=WORK_CPU)
    workloads.start("spin", seconds=60, cpu=0)
    corebusy.run("record", "--samples", "-d", 0.1, cwd=tmp_path)
    samples = dumped(corebusy, tmp_path)
    times = [each["time"] for each in samples]
    assert times == sorted(times)
    on_one = [each["time"] for each in samples if each["cpu"] == WORK_CPU]
    assert [each["time"] for each in dumped(corebusy, tmp_path, "-C", WORK_CPU)] == on_one != times


def test_dropped_samples_are_counted_and_keep_their_weight(corebusy, workloads, tmp_path):
    recorder = corebusy.start("record", "--samples", "-C", WORK_CPU, "-F", 3200, cwd=tmp_path, cpu=WORK_CPU)
    recorder.send_signal(signal.SIGSTOP)
    workloads.run("threads", count=1, each=1.5, cpu=WORK_CPU)  # more than the buffer holds
    # It ends with the buffer full, so more samples are dropped after its last interval.
    recorder.send_signal(signal.SIGINT)
    assert "Lost" in recorder.stop(signal.SIGCONT).expect().stderr
    profile = corebusy.report("report", cwd=tmp_path)
    text = corebusy.run("report", "-D", "--format", "csv", cwd=tmp_path).stdout
    kept, lost = text.count("\n") - 1, profile["lost"]["samples"]
    assert lost > 0 and kept + lost == profile["total"]["samples"]
