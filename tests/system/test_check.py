"""`check` tells the truth about this machine, and its self-test can fail."""

import pytest

from harness.confinement import with_private_mounts
from harness.figures import csv_rows, rows
from harness.machine import HAS_PMU
from harness.noise import attempts, noisy
from harness.output import row
from harness.workloads import WORK_CPU


@pytest.mark.sanitize
@pytest.mark.parametrize("options", [[], ["--counter=cycles=cpu-clock"]], ids=["plain", "fed"])
def test_names_the_sources_that_stat_uses(corebusy, workloads, options):
    workloads.start("spin", seconds=30, cpu=WORK_CPU)
    used = corebusy.report("-d50ms", *options)["sources"]
    assert used.items() <= corebusy.report("check", *options)["sources"].items()


@pytest.mark.sanitize
def test_everything_missing_has_a_reason_and_a_remedy(corebusy):
    report = corebusy.report("check")
    missing = rows(report, status="unavailable")
    assert all(each["detail"] and each["remedy"] for each in missing)
    assert {each["subject"] for each in missing} == report["unavailable"].keys()
    assert ("cycles" in report["sources"]) == HAS_PMU
    lines = csv_rows(corebusy.run("check", "--format=csv").stdout)
    assert [line["subject"] for line in lines] == [each["subject"] for each in report["rows"]]


def test_table_fits_80_columns(corebusy):
    result = corebusy.run("check")
    assert [line for line in result.stdout.splitlines() if len(line) > 80] == []
    assert "freq_mhz" in result.stdout and result.stderr == ""


def test_missing_btf_is_noticed(corebusy):
    report = corebusy.report("check", prefix=with_private_mounts("mount -t tmpfs none /sys/kernel/btf"))
    assert row(report, subject="freq_mhz")["status"] == "available"
    assert "--btf" in str(row(report, subject="removed cgroups", status="unavailable"))


@attempts(3)
def test_self_test_passes(corebusy):
    (report,), result = corebusy.run_json("check", "--self-test", status=None)
    failed = rows(report, status="failed")
    result.expect(1 if failed else 0)
    tested = " ".join(each["subject"] for each in rows(report, status="passed") + failed)
    assert "freq_mhz" in tested and "cpu_percent" in tested and "sampler" in tested
    with noisy():
        assert not failed


@pytest.mark.sanitize
def test_self_test_catches_a_wrong_counter(corebusy):
    report = corebusy.report("check", "--self-test", "--counter=cycles=cpu-clock", status=1)
    assert any("freq_mhz" in each["subject"] for each in rows(report, status="failed"))
