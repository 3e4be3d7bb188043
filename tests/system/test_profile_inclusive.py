"""What a function costs with all that it calls, and the names at the roots of stacks."""

import re

import pytest
from harness.output import row
from harness.profiles import folded_stacks, values
from harness.sources import build_inlined
from pytest import approx


@pytest.mark.sanitize
def test_a_caller_has_the_share_of_its_stacks_and_recursion_counts_once(corebusy, tmp_path):
    data = tmp_path / "data"
    corebusy.run("record", "-g", "-o", data, "--", build_inlined(tmp_path, "-O0"), 300)
    stacks = folded_stacks(corebusy.run("report", data, "--format=folded").stdout)
    assert any(stack.count("app::planner") == 3 for stack in stacks)
    report = corebusy.report("report", data, "-g", "--by=symbol")
    for name in ("main", "app::planner", "app::scan", "app::print"):
        held = sum(time for stack, time in stacks.items() if name in stack)
        assert row(report, symbol=name)["inclusive_percent"] == approx(100 * held / sum(stacks.values()), abs=0.05)
    planner = row(report, symbol="app::planner")
    assert planner["overhead_percent"] < 2 and planner["inclusive_percent"] == approx(75, abs=12)
    assert sum(each["overhead_percent"] for each in report["rows"]) == approx(100, abs=0.1)
    assert report["total"]["inclusive_percent"] == 100

    cut = corebusy.report("report", data, "-g", "--sort=inclusive_percent", "--top=2")["rows"]
    assert cut[0]["inclusive_percent"] > 95 and cut[-1]["inclusive_percent"] is None
    assert re.search(r"Overhead +Inclusive(.|\n)*app::planner\n", corebusy.run("report", data, "-g").stdout)
    assert "inclusive_percent" not in corebusy.report("report", data)["total"]


def test_all_rows_of_a_process_have_its_latest_name(corebusy, workloads):
    script = 'i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; exec "$@"'
    argv = ["sh", "-c", script, "sh", *workloads.argv("spin", seconds=0.1)]
    report = corebusy.report("profile", "--by=pid,dso", "--", *argv)
    assert {"dash", "workload"} <= values(report, "dso") and values(report, "comm") == {"workload"}


def test_sampling_on_an_event_claims_no_rate(corebusy, workloads):
    options = "profile", "--sample-on=page-faults", "--", *workloads.argv("faults", count=1000)
    assert corebusy.report(*options)["sampling"]["rate_hz"] is None
    assert re.search(r"samples of page-faults, \d+ lost", corebusy.run(*options).stderr)


def test_no_folded_frame_reads_as_a_count(corebusy, workloads):
    argv = workloads.argv("rename", hex=b"Worker 7".hex(), before=0, after=0.05)
    text = corebusy.run("profile", "--by=cpu,comm", "--format=folded", "--", *argv).stderr
    assert re.search(r"^CPU_\d+;Worker_7;", text, re.M), text


def test_folded_intervals_stay_apart(corebusy, workloads):
    pid = workloads.start("spin", seconds=60).pid
    text = corebusy.run("profile", "-p", pid, "-I50ms", "-n3", "--format=folded").stdout
    roots = {stack[0] for stack in folded_stacks(text)}
    assert len(roots) == 3 and all(re.fullmatch(r"\d{4}-.*T.*Z", root) for root in roots)
