"""A recording shows what the live run showed, in every view and format, anywhere."""

import csv
import io
import re
import shutil

import pytest
from harness.machine import HAS_PMU
from harness.output import parse_reports, row
from harness.paths import BUILD, COREBUSY
from harness.process import run
from harness.profiles import folded_stacks, heaviest, values
from harness.workloads import WORK_CPU

VIEWS = {
    "cpus": ["--view", "stat"],
    "processes": ["--view", "stat", "--by", "process"],
    "cgroups": ["--view", "stat", "--by", "cgroup"],
    "nmi": ["--view", "nmi"],
    "profile": ["--view", "profile", "-g"],
}
CASES = [(view, format) for view in VIEWS for format in ("table", "json", "csv")]
CASES += [("profile", "folded"), ("profile", "svg")]


@pytest.fixture
def recording(corebusy, workloads, tmp_path):
    """Four intervals of the whole machine, with a spinner on one CPU."""
    spinner = workloads.start("spin", seconds=60, cpu=WORK_CPU)
    corebusy.run("record", "-I", 0.1, "-n", 4, "-o", tmp_path / "run")
    spinner.stop()
    return tmp_path / "run"


def assert_unknown_is_not_a_number(text, format):
    assert not re.search(r"(?<![\w.])-?(nan|inf)(?![\w.])|[ ~]0 MHz|0\.00 insn", text, re.I), text
    if format == "json":
        rows = [each for r in parse_reports(text) for each in (r["total"], *r["rows"])]
        assert all(each.get("freq_mhz") != 0 and each.get("insn_per_cycle") != 0 for each in rows)
    if format == "csv":
        heading, *lines = csv.reader(io.StringIO(text))
        assert all(len(line) == len(heading) and line != heading for line in lines)


@pytest.mark.parametrize(
    "view, format",
    [pytest.param(v, f, marks=[pytest.mark.sanitize] * (f in ("table", "svg"))) for v, f in CASES],
)
def test_replay_equals_the_live_run(corebusy, workloads, cgroups, tmp_path, view, format):
    workloads.start("spin", seconds=60, percent=50, cgroup=cgroups.make("recorded"))
    timing = ["-d", 0.1] if format == "svg" else ["-I", "50ms", "-n", 2]
    options = [*VIEWS[view], *timing, "--format", format]
    options += ["--summary"] * (format not in ("svg", "folded"))
    live = corebusy.run("record", *options, cwd=tmp_path).stdout
    assert corebusy.run("report", *options, cwd=tmp_path).stdout == live != ""
    assert_unknown_is_not_a_number(live, format)


@pytest.mark.parametrize("format", ["table", "json", "csv"])
@pytest.mark.parametrize("command", ["stat", "nmi", "profile"])
def test_live_commands_show_no_made_up_figures(corebusy, command, format):
    text = corebusy.run(command, "-I", "5ms", "-n", 5, "--format", format).stdout
    assert_unknown_is_not_a_number(text, format)
    if format == "table":
        assert text.count("no hardware PMU") == (command == "stat" and not HAS_PMU)


def test_replay_of_a_command_equals_the_live_run(corebusy, workloads, tmp_path):
    argv = workloads.argv("spin", seconds=0.1)
    live = corebusy.run("record", "--view", "stat", "--", *argv, cwd=tmp_path).stderr
    replay = corebusy.run("report", "--view", "stat", cwd=tmp_path).stdout
    assert "seconds user" in replay and replay in live


def test_without_root_and_without_this_machine(corebusy, recording, tmp_path):
    # This root has no /proc, no /sys and none of the recorded programs.
    root = tmp_path / "elsewhere"
    root.mkdir()
    for path in (COREBUSY, recording):
        shutil.copy(path, root)
        (root / path.name).chmod(0o755)
    root.chmod(0o755)
    for view in (["stat"], ["stat", "--by", "socket"], ["nmi"], ["profile", "--by", "cgroup"]):
        options = ["--view", *view]
        there = run(
            "chroot", "--userspec=65534:65534", root, f"/{COREBUSY.name}", "report", "run", *options
        )
        assert there.stdout == corebusy.run("report", recording, *options).stdout


@pytest.mark.sanitize
def test_intervals_cpus_and_time_can_be_chosen(corebusy, recording):
    def reports(*options):
        return corebusy.reports("report", recording, *options)

    def samples(*options):
        return [report["total"]["samples"] for report in reports(*options)]

    a, b, c, d = samples("-I", 0.1)
    assert samples() == [a + b + c + d]
    assert samples("-I", 0.1, "-n", 2) == [a, b]
    (by_cpu,) = reports("--view", "profile", "--by", "cpu")
    assert samples("-C", WORK_CPU) == [row(by_cpu, cpu=WORK_CPU)["samples"]]
    assert values(reports("--view", "stat", "-C", WORK_CPU)[0], "cpu") == {WORK_CPU}


@pytest.mark.sanitize
def test_intervals_are_joined_into_longer_ones(corebusy, tmp_path):
    """Fed in, as a live interval can end late."""
    run(BUILD / "make_recording", tmp_path / "run", 2, 40, 4, 300, 4)

    def ends(*options):
        reports = corebusy.reports("report", tmp_path / "run", *options)
        return [(report["elapsed_s"], report["total"]["samples"]) for report in reports]

    a, b, c, d = (samples for _, samples in ends("-I", 1))
    assert ends("-I", 2) == [(2, a + b), (4, c + d)]
    assert ends("-I", 3) == [(3, a + b + c), (4, d)]
    assert ends("-d", 2) == [(2, a + b)]


def test_formats_agree(corebusy, recording):
    def text(*options):
        return corebusy.run("report", recording, *options).stdout

    report = corebusy.report("report", recording)
    assert heaviest(report, comm="workload") == ("workload", "hot")
    hot = row(report, comm="workload", symbol="hot")
    in_csv = row({"rows": list(csv.DictReader(io.StringIO(text("--format", "csv"))))}, symbol="hot")
    assert {field: type(value)(in_csv[field]) for field, value in hot.items()} == hot
    microseconds = folded_stacks(text("--format", "folded"))["workload", "hot"]
    assert microseconds == pytest.approx(hot["cpu_time_s"] * 1e6, abs=1)
    assert re.search(r",context-switches,.*/sec$", text("--view", "stat", "-x", ","), re.M)


@pytest.mark.sanitize
def test_what_was_not_recorded_is_refused_with_the_remedy(corebusy, tmp_path):
    corebusy.run("record", "-d", "30ms", cwd=tmp_path)
    for options, remedy in [
        (["-D"], "--samples"),
        (["-g"], "record with -g"),
        (["--view", "stat", "--by", "process"], "--by process"),
        (["--view", "nmi", "--profiling-cost"], "--profiling-cost"),
    ]:
        result = corebusy.run("report", *options, cwd=tmp_path, status=1)
        assert remedy in result.stderr and result.stdout == ""
