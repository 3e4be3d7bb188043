"""--fail-if in the commands that measure."""

import re

import pytest

from harness.figures import complaint
from harness.output import only
from harness.workloads import WORK_CPU

pytestmark = pytest.mark.sanitize
UNMEASURED = ["-e", "no_such_pmu/event=1/", "--fail-if", "no_such_pmu/event=1/>0"]


@pytest.mark.parametrize("threshold, status", [
    ("cpu_percent>=0", 3), ("cpu_percent<0", 0), ("cpu_percent<=100", 3), ("cpu_percent>100", 0),
    ("cpu_percent!=101", 3), ("cpu_percent==101", 0), (" CPU% < 101 % ", 3), ("Any: cpu_percent>1e3", 0),
    ("page-faults>=0", 3), ("irq_count>=0", 3),
])
def test_status(corebusy, threshold, status):
    reports, result = corebusy.run_json("-d10ms", "--fail-if", threshold, status=status)
    assert only(reports) and ("--fail-if" in result.stderr) == (status == 3)


def test_message_names_the_row_the_value_and_the_limit(corebusy, workloads):
    spin = workloads.argv("spin", seconds=0.05)
    reports, result = corebusy.run_json("--fail-if=any:cpu_time_s>0.001", "--", *spin, cpu=WORK_CPU, status=3)
    value = re.search(rf"cpu {WORK_CPU}: cpu_time_s is ([\d.]+), which is > 0.001", result.stderr)[1]
    assert float(value) == pytest.approx(only(reports)["total"]["cpu_time_s"], abs=1e-4)


def test_total_is_judged_unless_any_is_given(corebusy, workloads):
    options = ["--", *workloads.argv("spin", seconds=0.02)]
    corebusy.run("--fail-if=cpu_time_s=0", *options, cpu=WORK_CPU)
    corebusy.run("--fail-if=any:cpu_time_s=0", *options, cpu=WORK_CPU, status=3)
    corebusy.run("--fail-if=any:cpu_time_s=0", "--top=1", "--sort=cpu_time_s", "--columns=freq_mhz",
                 *options, cpu=WORK_CPU, status=3)


def test_benchmark_run_is_judged_by_its_clock(corebusy, workloads):
    bench = ["--", *workloads.argv("spin", seconds=0.05)]
    corebusy.report("--fail-if", "freq_mhz<100", *bench)
    corebusy.report("--fail-if", "freq_mhz<100", "--fail-if", "freq_mhz<9000", *bench, status=3)


def test_one_bad_interval_is_remembered(corebusy, workloads):
    script = f"{workloads.argv('faults')[0]} faults count=20000; sleep 0.15"
    reports = corebusy.reports("-I50ms", "--fail-if=page-faults>1000", "--", "sh", "-c", script, status=3)
    assert len(reports) > 2


def test_interval_in_which_the_command_slept_has_no_clock_to_judge(corebusy):
    corebusy.run("-I20ms", "--fail-if=freq_mhz<100", "--", "sleep", 0.1, status=4)


def test_unmeasured_is_4_and_comes_after_3_and_the_commands_status(corebusy):
    assert "could not be measured" in corebusy.run("-d10ms", *UNMEASURED, status=4).stderr
    corebusy.run("-d10ms", *UNMEASURED, "--fail-if=cpu_percent>=0", status=3)
    corebusy.run("-a", "--fail-if=cpu_percent>=0", "--", "sh", "-c", "exit 7", status=7)


@pytest.mark.parametrize("command", ["nmi", "profile", "record", "serve --textfile=out.prom"])
def test_other_commands_judge_too(corebusy, workloads, tmp_path, command):
    workloads.start("spin", seconds=30)
    field = "nmi_percent" if command == "nmi" else "cpu_percent"
    for threshold, status in [(f"{field}>=0", 3), (f"{field}>100", 0)]:
        corebusy.run(*command.split(), "-d50ms", "--fail-if", threshold, cwd=tmp_path, status=status)


@pytest.mark.parametrize("threshold", [
    "", "freq_mhz", "freq_mhz<", "<5", "freq_mhz<fast", "freq_mhz<nan", "freq_mhz=>1", "freq_mhz<1,5",
    "speed<1", "cpu>1", "all:freq_mhz<1",
])
def test_bad_threshold_is_refused_before_measuring(corebusy, threshold):
    complaint(corebusy.run("-d1h", "--fail-if", threshold, status=2, timeout=10))


def test_each_repeated_run_is_judged_alone(corebusy, workloads, tmp_path):
    """Only the second of three runs spins, so the mean stays under the limit."""
    script = 'echo >>runs; [ "$(wc -l <runs)" != 2 ] || "$@"'
    argv = ["sh", "-c", script, "sh", *workloads.argv("children", count=1, each=0.3)]
    reports, result = corebusy.run_json("-r3", "--fail-if=cpu_time_s>0.25", "--", *argv, cwd=tmp_path, status=3)
    assert re.findall(r"--fail-if: run (\d)", result.stderr) == ["2"]
    assert only(reports)["total"]["cpu_time_s"] < 0.25


def test_steal_can_be_judged_around_a_command(corebusy):
    corebusy.run("--fail-if=steal_percent>=0", "--", "sleep", 0.15, status=3)
