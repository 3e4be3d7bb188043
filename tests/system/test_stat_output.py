"""Tables, CSV and -x, and the options that choose rows and columns."""

import re
from pathlib import Path

import pytest
from pytest import approx

from harness.figures import count, cpu_time, csv_rows, event
from harness.machine import CPUS, HAS_PMU, WITHOUT_COUNTERS
from harness.output import only, row
from harness.process import run
from harness.workloads import WORK_CPU

KEYS = ["cpu", "core", "socket", "node", "type", "process", "thread", "comm", "cgroup"]
BRIEFLY = ["-d", "20ms"]


@pytest.mark.sanitize
def test_default_table(corebusy, workloads):
    workloads.start("spin", seconds=30, cpu=WORK_CPU)
    result = corebusy.run("-d", 0.15)
    lines = result.stdout.splitlines()
    heading = only([line for line in lines if "FREQ MHz" in line])
    assert re.match(r" *CPU +FREQ MHz +CPU% +CORE_BUSY% +AVG MHz +STEAL% +NMIs +NMI time +NMI%", heading)
    body = lines[lines.index(heading) + 1 :][: len(CPUS) + 1]
    assert [line.split()[0] for line in body] == ["all", *map(str, CPUS)]
    assert {len(line) for line in body} == {len(heading)}
    assert "CPUs utilized" in result.stdout and "/cpu-sec" in result.stdout
    assert lines[-1].startswith("Own cost") and result.stderr == ""


@pytest.mark.sanitize
def test_the_probe_is_marked_as_an_estimate_and_counters_are_not(corebusy, workloads):
    workloads.start("spin", seconds=30, cpu=WORK_CPU)
    assert re.search(r"all +~\d{3,4} ", corebusy.run(*BRIEFLY, *WITHOUT_COUNTERS).stdout)
    counted = corebusy.run(*BRIEFLY, "--counter=cycles=cpu-clock", "--counter=ref-cycles=msr/tsc/", "-C", WORK_CPU).stdout
    assert re.search(r"all +\d{3,4} ", counted) and "~" not in counted


@pytest.mark.parametrize("by", KEYS)
def test_table_fits_80_columns(corebusy, by):
    table = corebusy.run(*BRIEFLY, "--by", by, "--", "sh", "-c", f": {'long ' * 30}").stderr
    # A cgroup's path comes last in its line, and is not cut.
    lines = [re.sub(r"  /\S.*", "", line) if by == "cgroup" else line for line in table.splitlines()]
    assert [line for line in lines if len(line) > 80] == []
    assert not re.search(r"\b(nan|inf)\b", table, re.IGNORECASE)


@pytest.mark.sanitize
@pytest.mark.parametrize("key, file", [("core", "core_id"), ("socket", "physical_package_id")])
def test_topology_rows_follow_sysfs(corebusy, key, file):
    ids = {int(Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/{file}").read_text()) for cpu in CPUS}
    assert {each[key] for each in corebusy.report(*BRIEFLY, "--by", key)["rows"]} == ids


@pytest.mark.parametrize("by", ["cpu", "core", "socket", "node", "type"])
def test_cpu_rows_add_up_and_run_to_100(corebusy, workloads, by):
    workloads.start("spin", seconds=30)
    report = corebusy.report("-d", 0.05, "--by", by)
    assert cpu_time(report["rows"]) == approx(report["total"]["cpu_time_s"], abs=1e-6)
    assert all(0 <= each["cpu_percent"] <= 100 for each in [report["total"], *report["rows"]])


@pytest.mark.skipif(HAS_PMU, reason="this machine has a hardware PMU")
@pytest.mark.sanitize
def test_missing_pmu_is_unknown_and_said_once(corebusy):
    twice = ["-I", "20ms", "-n", 2, "--summary"]
    assert corebusy.run(*twice).stdout.count("no hardware PMU") == 1
    report = corebusy.report(*BRIEFLY)
    assert "PMU" in report["unavailable"]["cycles"] and report["total"]["insn_per_cycle"] is None
    assert count(report, "cycles") is None and event(report, "cycles")["per_cpu_sec"] is None
    result = corebusy.run(*twice, "--format=csv")
    assert {(each["cycles"], each["insn_per_cycle"]) for each in csv_rows(result.stdout)} == {("", "")}
    assert result.stderr.count("no hardware PMU") == 1
    assert corebusy.run(*BRIEFLY, "-x,", "-e", "cycles").stdout.startswith("<not supported>,,cycles,")


@pytest.mark.sanitize
@pytest.mark.parametrize("by", ["cpu", "thread", "cgroup"])
def test_csv_has_one_header_with_the_fields_of_json(corebusy, by):
    lines = csv_rows(corebusy.run("-I", "20ms", "-n", 3, "--by", by, "--format=csv").stdout)
    assert len({line["elapsed_s"] for line in lines}) == 3
    assert corebusy.report(*BRIEFLY, "--by", by)["rows"][0].keys() - {"events"} <= lines[0].keys()


@pytest.mark.sanitize
@pytest.mark.parametrize("options, before, after", [
    ([], "", ""),
    (["-I", "1s"], r" *0\.\d{9};", ""),
    (["--by=cpu"], r"CPU\d+;", ""),
    (["--by=core"], r"S\d+-D\d+-C\d+;\d+;", ""),
    (["--by=socket"], r"S\d+;\d+;", ""),
    (["--by=cgroup"], "", r"[/\[][^;]*;"),
], ids=["total", "interval", "cpu", "core", "socket", "cgroup"])
def test_separated_fields_are_in_perfs_order(corebusy, options, before, after):
    lines = corebusy.run(*BRIEFLY, "-x", ";", "-e", "page-faults", *options).stdout.splitlines()
    pattern = rf"{before}\d+;;page-faults;{after}\d+;100\.00;\d+\.\d{{3}};[KMG]?/sec"
    assert lines and [line for line in lines if not re.fullmatch(pattern, line)] == []


@pytest.mark.sanitize
def test_columns_choose_order_and_add(corebusy):
    assert re.search(r"CPU% +FREQ MHz\n", corebusy.run(*BRIEFLY, "--columns=cpu_percent,freq_mhz").stdout)
    assert re.search(r"FREQ MHz .* CPU time\n", corebusy.run(*BRIEFLY, "--columns=+cpu_time_s").stdout)
    chosen = corebusy.report(*BRIEFLY, "--columns=cpu_percent")["rows"][0]
    assert {"cpu", "cpu_percent"} <= chosen.keys() and "freq_mhz" not in chosen


@pytest.mark.sanitize
def test_sort_and_top_keep_the_rest_in_other(corebusy, workloads):
    report = corebusy.report("--by=thread", "--top", 3, "--", *workloads.argv("threads", count=8, each=0.005))
    *kept, other = report["rows"]
    assert len(kept) == 3 and other["comm"] == "[other]"
    assert kept == sorted(kept, key=lambda each: -each["cpu_time_s"])
    assert cpu_time(report["rows"]) == approx(report["total"]["cpu_time_s"], abs=1e-6)

    spin = ["--", *workloads.argv("spin", seconds=0.02)]
    assert corebusy.report("--sort=cpu_percent", *spin, cpu=WORK_CPU)["rows"][0]["cpu"] == WORK_CPU
    assert corebusy.report("--sort=cpu_percent:asc", *spin, cpu=CPUS[0])["rows"][-1]["cpu"] == CPUS[0]
    assert row(corebusy.report("--top=1", *spin), cpu="[other]")


def test_locale_changes_nothing(corebusy, tmp_path):
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    german = dict(env={"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"})
    assert run("locale", "decimal_point", **german).stdout == ",\n"
    assert corebusy.report("-d", "0.02", **german)["duration_s"] >= 0.019
    for line in csv_rows(corebusy.run("-I", "0.02", "-n", 2, "--format=csv", **german).stdout):
        assert 0 <= float(line["cpu_percent"]) <= 100
    assert re.match(r"\d+\.\d\d;msec;", corebusy.run(*BRIEFLY, "-x;", **german).stdout)
    assert re.search(r"\d\.\d{3} CPUs utilized", corebusy.run(*BRIEFLY, **german).stdout)
