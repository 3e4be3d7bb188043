"""Hybrid CPUs, and the sensors of cores and packages, on the simulated PMU."""

import pytest
from pytest import approx

from harness.figures import count, event
from harness.guest import X86_NEWEST
from harness.guest_pmu import HYBRID, INTEL, TSC_MHZ
from harness.guest_results import column
from harness.guest_truth import Observed, assert_true, clock, combined, share
from harness.output import row

pytestmark = pytest.mark.guest

BASE_MHZ = [2100, 1500]
# QEMU has no cpufreq driver, so each CPU's directory is replaced by a copy that has the file.
FAKE_BASE_FREQUENCY = """
    set -- 2100000 1500000
    for cpu in cpu0 cpu1; do
        cp -R /sys/devices/system/cpu/$cpu /tmp 2>/dev/null || true
        mkdir -p /tmp/$cpu/cpufreq
        echo $1 >/tmp/$cpu/cpufreq/base_frequency
        mount --bind /tmp/$cpu /sys/devices/system/cpu/$cpu
        shift
    done
"""
ON_BOTH = "taskset -c 0 load run 0.2 a:0:1000; taskset -c 1 load run 0.1 a:0:1000"
AT_BASE = f"pmu mhz=2100,1500; measure '{ON_BOTH}'"
OF_EACH_TYPE = "cycles,cpu_core/cpu-cycles/,cpu_atom/cpu-cycles/"

HYBRID_SECTIONS = {
    "events": f"{AT_BASE} stat -d 1h --by comm -e {OF_EACH_TYPE} --format json",
    "no base": f"{AT_BASE} stat -d 1h --format json",
    "base": FAKE_BASE_FREQUENCY + f"{AT_BASE} stat -d 1h --format json",
    "base of tasks": f"{AT_BASE} stat -d 1h --by process --format json",
}


# The perf core was rebuilt for several PMUs in Linux 6.2.
@pytest.fixture(scope="module", params=[HYBRID, HYBRID.but(guest=X86_NEWEST)], ids=str)
def hybrid(request):
    return request.param.run(HYBRID_SECTIONS)


def test_event_of_one_core_type_is_not_scaled_to_the_other(hybrid):
    seen = Observed(hybrid["events"])
    task = row(seen.report, comm="load")
    big, small = (load["cpu_s"] * mhz * 1e6 for load, mhz in zip(seen.loads, BASE_MHZ, strict=True))
    # A load's own clock also has the milliseconds in which it was still called taskset.
    for name, cycles in zip(OF_EACH_TYPE.split(","), [big + small, big, small]):
        assert count(task, name) == approx(cycles, rel=0.05), name
        assert event(task, name)["running_percent"] == approx(100, abs=0.1), name
    assert count(task, "cycles") == approx(sum(column(task["events"][1:], "count")), rel=0.001)


def test_nominal_rate_of_a_hybrid_core_is_its_base_frequency(hybrid):
    rows = Observed(hybrid["base"]).report["rows"]
    assert column(rows, "nominal_mhz") == approx(BASE_MHZ, abs=1)
    assert column(rows, "freq_mhz") == clock(BASE_MHZ)
    assert column(rows, "core_busy_percent") == clock([100, 100])


def test_tasks_at_their_cores_base_frequency_run_at_full_speed(hybrid):
    seen = Observed(hybrid["base of tasks"])
    for load, mhz in zip(seen.loads, BASE_MHZ, strict=True):
        task = row(seen.report, pid=load["pid"])
        assert (task["freq_mhz"], task["core_busy_percent"]) == (clock(mhz), clock(100))


def test_without_a_base_frequency_it_is_the_tsc_rate(hybrid):
    rows = Observed(hybrid["no base"]).report["rows"]
    assert column(rows, "nominal_mhz") == approx([TSC_MHZ] * 2, abs=2)


SENSORS = "--columns +pkg_watts,+ram_watts,+c6_percent,+pkg_c6_percent,+smi_count --format json"
BURSTS = "taskset -c 2 load run 2 a:0:10000 s:0:30000"
SENSOR_SECTIONS = {
    **{key: f"measure '{BURSTS}' stat -d 1h --by {key} {SENSORS}" for key in ["cpu", "socket"]},
    "energy": "corebusy stat -d 0.1 -e power/energy-pkg/ --format json",
    "short": f"corebusy stat -I 10ms -n 3 --by socket {SENSORS}",
    "base": FAKE_BASE_FREQUENCY + "corebusy stat -d 0.05 --format json",
}


@pytest.fixture(scope="module")
def sockets():
    return INTEL.but(smp="4,sockets=2,cores=2").run(SENSOR_SECTIONS)


def test_watts_are_counted_once_for_each_package(sockets):
    seen = Observed(sockets["socket"])
    assert column(seen.report["rows"], "pkg_watts") == approx([50, 60], rel=0.01)
    assert column(seen.report["rows"], "ram_watts") == approx([5, 5], rel=0.01)
    assert_true(row(seen.report, socket=1), combined(seen.truth[2:]))
    for report in [seen.report, Observed(sockets["cpu"]).report]:
        total = report["total"]
        assert (total["pkg_watts"], total["ram_watts"]) == approx((110, 10), rel=0.01)


def test_the_energy_event_counts_joules(sockets):
    report = Observed(sockets["energy"]).report
    (energy,) = report["events"]
    assert (energy["count"], energy["unit"]) == (approx(110 * report["duration_s"], rel=0.02), "Joules")


def test_c_state_residency(sockets):
    seen = Observed(sockets["cpu"])
    idle = [100 - cpu["cpu_percent"] for cpu in seen.truth]
    assert column(seen.report["rows"], "c6_percent") == share(idle) and idle[2] < 80
    assert column(Observed(sockets["socket"]).report["rows"], "pkg_c6_percent") == share([25, 25])


def test_smis(sockets):
    report = Observed(sockets["cpu"]).report
    assert column(report["rows"], "smi_count") == [approx(10 * report["duration_s"], abs=1)] * 4


def test_sensors_are_right_in_a_short_first_interval(sockets):
    for report in Observed(sockets["short"]).reports:
        assert column(report["rows"], "pkg_watts") == approx([50, 60], rel=0.01)
        assert column(report["rows"], "pkg_c6_percent") == share([25, 25])


def test_base_frequency_is_not_the_nominal_rate_of_other_cpus(sockets):
    assert Observed(sockets["base"]).report["total"]["nominal_mhz"] == approx(TSC_MHZ, abs=2)
