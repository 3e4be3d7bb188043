"""The optional columns. Hardware that is lacking is fed in through private mounts over sysfs."""

import re
import time
from pathlib import Path

import pytest
from pytest import approx

from harness.confinement import with_private_mounts
from harness.figures import csv_rows
from harness.machine import CPUS, HAS_TSC, PMUS, interrupts
from harness.metrics import Endpoint
from harness.noise import attempts, noisy
from harness.output import only, row
from harness.process import run
from harness.workloads import WORK_CPU

FROM_PMUS = ["pkg_watts", "ram_watts", "c1_percent", "c6_percent", "pkg_c6_percent"]
TEMPERATURES = ["core_temp_c", "pkg_temp_c"]


@pytest.fixture
def sysfs(tmp_path):
    """Returns a prefix under which the PMUs and hwmon devices are those given, as {file: text}."""

    def make(pmus={}, hwmon={}):
        files = {f"pmus/{name}": text for name, text in pmus.items()}
        files |= {f"class/hwmon/{name}": text for name, text in hwmon.items()}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        for directory in ("pmus", "class"):
            (tmp_path / directory).mkdir(exist_ok=True)
        if HAS_TSC and not (tmp_path / "pmus/msr").exists():
            (tmp_path / "pmus/msr").symlink_to((PMUS / "msr").resolve())
        return with_private_mounts(
            f"mount --bind {tmp_path}/pmus {PMUS}; mount --bind {tmp_path}/class /sys/class")

    return make


def package_pmu(name, kind, events):
    """A PMU that is really another, whose event 0 is cpu-clock (software) or the TSC (msr)."""
    files = {"type": (PMUS / kind / "type").read_text().strip(), "cpumask": CPUS[0],
             "format/event": "config:0-63"}
    return {f"{name}/{file}": text for file, text in (files | events).items()}


@pytest.mark.sanitize
def test_irq_count_lies_between_readings_of_proc_interrupts(corebusy, workloads):
    workloads.start("sleep", period=0.0005, seconds=30, cpu=WORK_CPU)
    before = interrupts(WORK_CPU)
    stat = corebusy.start("-d", 30, "--columns=+irq_count", "--format=json")
    started = interrupts(WORK_CPU)
    time.sleep(0.3)
    least = interrupts(WORK_CPU) - started
    report = stat.stop().expect().report
    assert 0 < least <= row(report, cpu=WORK_CPU)["irq_count"] <= interrupts(WORK_CPU) - before
    assert report["total"]["irq_count"] == sum(each["irq_count"] for each in report["rows"])


def test_missing_sensors_are_unknown_with_a_reason(corebusy, sysfs):
    fields = FROM_PMUS + TEMPERATURES
    options, prefix = ["-d", "20ms", "--columns", ",".join(fields)], sysfs()
    report = corebusy.report(*options, prefix=prefix)
    line = csv_rows(corebusy.run(*options, "--format=csv", prefix=prefix).stdout)[0]
    for field in fields:
        assert report["total"][field] is None and report["unavailable"][field] and line[field] == ""


@pytest.mark.sanitize
def test_smi_count_is_known_where_the_kernel_counts_it(corebusy):
    report = corebusy.report("-d", "20ms", "--columns=smi_count")
    assert (report["total"]["smi_count"] is None) == ("smi_count" in report["unavailable"])
    assert (PMUS / "msr/events/smi").exists() == (report["total"]["smi_count"] is not None)


@pytest.mark.parametrize("by", ["cpu", "socket"])
@attempts(2)
def test_package_energy_is_counted_once(corebusy, sysfs, by):
    events = {"events/energy-pkg": "event=0", "events/energy-pkg.scale": "42e-9",
              "events/energy-ram": "event=0", "events/energy-ram.scale": "7e-9"}
    prefix = sysfs(pmus=package_pmu("power", "software", events))
    report = corebusy.report("-d", 0.1, "--by", by, "--columns=pkg_watts,ram_watts", prefix=prefix)
    watts = only([each["pkg_watts"] for each in report["rows"] if each["pkg_watts"]])
    with noisy():
        assert [report["total"]["pkg_watts"], report["total"]["ram_watts"]] == approx([42, 7], rel=0.02)
        assert watts == approx(42, rel=0.02)


@pytest.mark.sanitize
def test_an_event_is_in_the_unit_that_sysfs_gives(corebusy, sysfs):
    name = "power/energy-pkg/"
    events = {"events/energy-pkg": "event=0", "events/energy-pkg.scale": "42e-9", "events/energy-pkg.unit": "Joules"}
    prefix = sysfs(pmus=package_pmu("power", "software", events))
    shown = ["-d20ms", "-e", name]
    report = corebusy.report(*shown, prefix=prefix)
    assert report["events"][0]["unit"] == "Joules"
    line = csv_rows(corebusy.run(*shown, "--format=csv", prefix=prefix).stdout)[0]
    watts = [report["events"][0]["count"] / report["duration_s"], float(line[name]) / float(line["duration_s"])]
    assert watts == approx([42, 42], rel=0.5)
    assert re.search(rf"\d\.\d\d Joules +{name} .* Joules/sec", corebusy.run(*shown, prefix=prefix).stdout)
    options = ["stat", "-aA", "-x,", "-e", name, "sleep", 0.01]
    for text in [corebusy.run(*options, prefix=prefix).stderr, run(*prefix, "perf", *options).stderr]:
        assert re.fullmatch(rf"CPU{CPUS[0]},\d+\.\d\d,Joules,{name},\d+,100\.00,[^,]*,[^,]*\n", text)


@pytest.mark.skipif(not HAS_TSC, reason="this machine has no msr/tsc/ event")
@attempts(2)
def test_residency_is_a_share_of_the_tsc(corebusy, sysfs):
    events = {"events/c6-residency": "event=0", "events/c6-residency.scale": 0.25}
    prefix = sysfs(pmus=package_pmu("cstate_pkg", "msr", events))
    report = corebusy.report("-d", 0.1, "--columns=pkg_c6_percent", prefix=prefix)
    with noisy():
        assert report["total"]["pkg_c6_percent"] == approx(25, rel=0.02)


@pytest.mark.parametrize("by", ["cpu", "cgroup"])
@attempts(2)
def test_serve_exports_the_sensors_that_columns_names(corebusy, sysfs, by):
    events = {"events/energy-pkg": "event=0", "events/energy-pkg.scale": "42e-9"}
    prefix = sysfs(pmus=package_pmu("power", "software", events))
    endpoint = Endpoint(corebusy, "--by", by, "--columns=+pkg_watts,irq_count,ram_watts", prefix=prefix)
    first = endpoint.scrape()
    time.sleep(0.3)
    second = endpoint.scrape()
    second.assert_clean()
    second.assert_follows(first)
    assert second.total("cpu_irqs_total") > 0 and not second.find("cpu_ram_joules_total")
    joules = second.value("cpu_pkg_joules_total") - first.value("cpu_pkg_joules_total")
    with noisy():
        assert joules / (second.read_at - first.read_at) == approx(42, rel=0.05)


def test_serve_refuses_a_column_that_is_no_sensor(corebusy):
    assert "+pkg_watts" in corebusy.run("serve", "--columns=+freq_mhz", status=2).stderr


def test_temperatures_come_from_hwmon(corebusy, sysfs):
    topology = Path(f"/sys/devices/system/cpu/cpu{CPUS[0]}/topology")
    core, socket = (int((topology / name).read_text()) for name in ("core_id", "physical_package_id"))
    prefix = sysfs(hwmon={
        "hwmon0/name": "nvme", "hwmon0/temp1_input": 99000, "hwmon1/name": "coretemp",
        "hwmon1/temp1_label": f"Package id {socket}", "hwmon1/temp1_input": 61000,
        "hwmon1/temp2_label": f"Core {core}", "hwmon1/temp2_input": 55000})
    options = ["-d", "20ms", "--columns=core_temp_c,pkg_temp_c", "--fail-if=pkg_temp_c>60"]
    report = corebusy.report(*options, prefix=prefix, status=3)
    assert [report["total"][field] for field in TEMPERATURES] == [55, 61]
    assert row(report, cpu=CPUS[0])["core_temp_c"] == 55
