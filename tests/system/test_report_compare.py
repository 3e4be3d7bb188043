"""`report A --compare B`, and --fail-if in report, profile and record."""

import contextlib
import csv
import io
import re

import pytest
from harness.figures import without_host_notes
from harness.output import row
from harness.tool import Tool
from harness.workloads import WORK_CPU, Workloads


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Holds two recordings with different symbols: split.data and spin.data."""
    directory = tmp_path_factory.mktemp("recordings")
    with contextlib.ExitStack() as cleanup:
        for command in ("split", "spin"):
            argv = ["taskset", "-c", WORK_CPU, *Workloads.argv(command, seconds=0.25)]
            Tool(cleanup).run("record", "-I", 0.1, "-o", directory / f"{command}.data", "--", *argv)
    return directory


@pytest.fixture
def report(corebusy, directory):
    return lambda *args, **options: corebusy.run("report", *args, cwd=directory, **options)


COMPARISON = ["split.data", "--compare", "spin.data"]
JSON = ["--format", "json"]


def assert_side_by_side(both, first, second, fields):
    for field in fields:
        assert (both[f"{field}_a"], both[f"{field}_b"]) == (first[field], second[field])
        assert both[f"{field}_diff"] == pytest.approx(second[field] - first[field], abs=0.11)


@pytest.mark.parametrize("keys", [dict(cpu=WORK_CPU), dict(comm="workload")], ids=["cpu", "comm"])
def test_each_side_equals_its_own_report(report, keys):
    both, first, second = (
        report(*files, "--by", *keys, *JSON).report
        for files in (COMPARISON, ["split.data"], ["spin.data"])
    )
    fields = ["freq_mhz", "cpu_percent", "core_busy_percent"]
    assert_side_by_side(both["total"], first["total"], second["total"], fields)
    assert_side_by_side(*(row(each, **keys) for each in (both, first, second)), fields)


@pytest.mark.sanitize
def test_a_symbol_on_one_side_has_no_share_and_no_freq_on_the_other(report):
    both = report(*COMPARISON, *JSON).report
    hot, sixty = both["rows"][:2]
    assert (hot["symbol"], hot["overhead_percent_a"], hot["freq_mhz_a"]) == ("hot", 0, None)
    assert (sixty["symbol"], sixty["overhead_percent_b"], sixty["freq_mhz_b"]) == ("sixty", 0, None)
    assert hot["freq_mhz_diff"] is None and sixty["overhead_percent_diff"] < 0


@pytest.mark.sanitize
def test_top_keeps_both_sides_whole(report):
    text = report(*COMPARISON, "--top", 1, "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [each["symbol"] for each in rows] == ["hot", "[other]"]
    for side in "ab":
        assert sum(float(each[f"overhead_percent_{side}"]) for each in rows) == pytest.approx(100)


@pytest.mark.sanitize
def test_sort_by_a_difference(report):
    rows = report(*COMPARISON, "--sort", "overhead_percent_diff:asc", *JSON).report["rows"]
    assert (rows[0]["symbol"], rows[-1]["symbol"]) == ("sixty", "hot")


@pytest.mark.sanitize
def test_the_table_says_which_file_is_which(report):
    table = report(*COMPARISON).stdout
    assert re.search(r" 0 ns +[\d.]+ ms +\+[\d.]+ ms +- .*hot$", table, re.M), table
    assert re.search(r"^A: .*split\.data[\s\S]*^B: .*spin\.data", table, re.M)


@pytest.mark.parametrize("view", ["stat", "nmi", "profile"])
def test_a_recording_does_not_differ_from_itself(report, view):
    both = report("spin.data", "--compare", "spin.data", "--view", view, *JSON).report
    rows = [both["total"], *both["rows"]]
    assert {v for each in rows for k, v in each.items() if k.endswith("_diff")} - {None} == {0}


@pytest.mark.parametrize("options", [["--format", "svg", "--top", "1"], ["--format", "folded"], ["-D"]], ids=str)
def test_what_cannot_be_compared_is_bad_usage(report, options):
    assert re.search("--compare|one profile", report(*COMPARISON, *options, status=2).stderr)


@pytest.mark.parametrize(
    "args, threshold, status, words",
    [
        (["spin.data"], "freq_mhz<1", 0, ""),
        (["spin.data"], "freq_mhz<99999", 3, r"total: freq_mhz is [\d.]+.* 99999"),
        (["spin.data"], "any:overhead_percent>50", 3, r"hot: overhead_percent is [\d.]+.* 50"),
        (["split.data", "--top", 1], "any:overhead_percent<45", 3, "thirty"),
        (["spin.data", "-I", 0.1], "cpu_time_s>0.2", 0, ""),
        (COMPARISON, "any:freq_mhz_b<1", 0, ""),
        (["spin.data", "--view", "nmi"], "nmi_percent>50", 0, ""),
        (["spin.data"], "no_such_field>1", 2, "no_such_field"),
        (COMPARISON, "any:overhead_percent_diff>50", 3, "hot: .*, comparing split.data with spin.data"),
        (COMPARISON, "freq_mhz_diff<-99999", 0, ""),
        (COMPARISON, "any:overhead_percent>80", 3, "hot: overhead_percent_b"),
    ],
)
def test_fail_if_in_report(report, args, threshold, status, words):
    result = report(*args, "--fail-if", threshold, status=status)
    said = without_host_notes(result.stderr)
    assert re.search(words, said) if words else said == ""
    assert bool(result.stdout) == (status != 2)


@pytest.mark.parametrize("command", ["profile", "record"])
def test_fail_if_in_a_live_run(corebusy, workloads, tmp_path, command):
    def judge(threshold, status, *rest):
        return corebusy.run(command, "--fail-if", threshold, *rest, status=status, cwd=tmp_path)

    spin = ["--", *workloads.argv("spin", seconds=0.05)]
    judge("freq_mhz<1", 0, *spin)
    assert "99999" in judge("freq_mhz<99999", 3, *spin).stderr
    judge("freq_mhz<99999", 7, "--", "sh", "-c", '"$@"; exit 7', "sh", *spin[1:])
    judge("freq_mhz<1", 4, "-d", "20ms", "-p", workloads.start("sleep", seconds=60).pid)
    if command == "record":
        corebusy.run("report", "--fail-if", "freq_mhz<1", status=4, cwd=tmp_path)
    assert judge("no_such_field>1", 2, *spin).stdout == ""
