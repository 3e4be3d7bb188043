"""Freq, CPU% and CORE_BUSY% against oracles that do not use BPF."""

import statistics
import time

import pytest
from pytest import approx

from harness.figures import complaint, count, event
from harness.machine import (CPUS, HAS_PMU, HAS_TSC, WITHOUT_COUNTERS, perf_stat,
                             process_cpu_seconds)
from harness.noise import attempts, noisy
from harness.output import only, row
from harness.workloads import WORK_CPU

needs_tsc = pytest.mark.skipif(not HAS_TSC, reason="this machine has no msr/tsc/ event")
needs_pmu = pytest.mark.skipif(not HAS_PMU, reason="this machine has no hardware PMU")
TSC, CLOCK, STILL = "msr/tsc/", "cpu-clock", "dummy"


@pytest.fixture(scope="module")
def tsc_mhz():
    runs = [perf_stat([TSC, CLOCK], "-C", WORK_CPU, "sleep", 0.2) for _ in range(3)]
    return statistics.median(counts[TSC] / counts[CLOCK] / 1000 for counts in runs)


def pinned(argv):
    return ["taskset", "-c", WORK_CPU, *argv]


def fed(source=None, **roles):
    """Feeds these roles, and the other hardware roles from an event that never counts."""
    roles = dict(cycles=STILL, ref_cycles=STILL, aperf=STILL, mperf=STILL) | roles
    counters = [f"--counter={role.replace('_', '-')}={name}" for role, name in roles.items()]
    return counters + [f"--source={source}"] * bool(source)


@pytest.mark.parametrize("percent", [10, 50, 100])
@attempts(5)
def test_cpu_percent_is_within_two_points_of_the_task_clock(corebusy, workloads, percent):
    with workloads.start("spin", percent=percent, seconds=30, cpu=WORK_CPU) as spinner:
        stat = corebusy.start("-C", WORK_CPU, "-d", 30, "--format=json", cpu=CPUS[0])
        started, used = time.monotonic(), process_cpu_seconds(spinner.pid)
        time.sleep(0.8)
        expected = 100 * (process_cpu_seconds(spinner.pid) - used) / (time.monotonic() - started)
        measured = row(stat.stop().expect().report, cpu=WORK_CPU)["cpu_percent"]
    print(f"{measured=} {expected=}")
    with noisy():
        assert expected == approx(percent, abs=10), "other work took the CPU"
        assert measured == approx(expected, abs=2)


@pytest.mark.parametrize("scope", [["-a", "-C", WORK_CPU], ["--by=process"]], ids=["cpu", "task"])
@attempts(4)
def test_probe_is_within_two_percent_of_a_chain_in_user_space(corebusy, workloads, scope):
    chain = pinned(workloads.argv("chain", seconds=0.5))
    reports, result = corebusy.run_json(*WITHOUT_COUNTERS, *scope, "--", *chain)
    report = only(reports)
    print(report["total"]["freq_mhz"], result.measured)
    assert report["sources"]["freq_mhz"] == "probe"
    with noisy():
        assert report["total"]["freq_mhz"] == approx(result.measured["mhz"], rel=0.02)


@needs_tsc
@pytest.mark.sanitize
def test_last_resorts_are_named_and_agree_with_each_other(corebusy, workloads, tsc_mhz):
    workloads.start("spin", percent=30, seconds=30, cpu=WORK_CPU)
    report = corebusy.report(*WITHOUT_COUNTERS, "-d", 0.2)
    assert report["sources"] == dict(freq_mhz="probe", cpu_percent="sched", core_busy_percent="probe")
    busy = row(report, cpu=WORK_CPU)
    assert busy["core_busy_percent"] == approx(100 * busy["freq_mhz"] / tsc_mhz, rel=0.005)
    assert busy["nominal_mhz"] == approx(tsc_mhz, rel=0.005)
    assert busy["avg_mhz"] == approx(busy["freq_mhz"] * busy["cpu_percent"] / 100, rel=0.005)
    clocked = [each for each in report["rows"] if each["freq_mhz"] is not None]
    cycles = sum(each["freq_mhz"] * each["cpu_time_s"] for each in clocked)
    weighted = cycles / sum(each["cpu_time_s"] for each in clocked)
    assert report["total"]["freq_mhz"] == approx(weighted, abs=0.2)


# cpu-clock counts at 1000 MHz, so beside the TSC it gives ratios that are known and not 1.
@needs_tsc
@pytest.mark.sanitize
@pytest.mark.parametrize("roles, sources, figures", [
    (dict(cycles=CLOCK, ref_cycles=TSC, source="cycles"), "cycles ref-cycles cycles",
     lambda tsc: (1000, 100, 1e5 / tsc)),
    (dict(cycles=TSC, ref_cycles=CLOCK, source="cycles"), "cycles ref-cycles cycles",
     lambda tsc: (tsc * tsc / 1000, 1e5 / tsc, tsc / 10)),
    (dict(aperf=TSC, mperf=CLOCK), "aperf mperf aperf",
     lambda tsc: (tsc * tsc / 1000, 1e5 / tsc, tsc / 10)),
    (dict(cycles=TSC, aperf=CLOCK, mperf=TSC), "aperf mperf aperf",
     lambda tsc: (1000, 100, 1e5 / tsc)),
    (dict(cycles=TSC, ref_cycles=TSC, aperf=CLOCK, mperf=TSC), "aperf mperf aperf",
     lambda tsc: (1000, 100, 1e5 / tsc)),
    (dict(cycles=TSC, ref_cycles=TSC, aperf=CLOCK, mperf=TSC, source="cycles"), "cycles ref-cycles aperf",
     lambda tsc: (tsc, 100, 1e5 / tsc)),
    (dict(cycles=CLOCK, source="cycles-time"), "cycles-time sched cycles-time", lambda tsc: (1000, 100, 1e5 / tsc)),
], ids=["slow", "turbo", "aperf", "amd", "intel", "founding", "cycles-alone"])
@attempts(2)
def test_each_source_with_a_known_ratio(corebusy, workloads, tsc_mhz, roles, sources, figures):
    workloads.start("spin", seconds=30, cpu=WORK_CPU)
    report = corebusy.report(*fed(**roles), "-C", WORK_CPU, "-d", 0.1)
    fields = ["freq_mhz", "cpu_percent", "core_busy_percent"]
    assert [report["sources"][field] for field in fields] == sources.split()
    with noisy():
        assert [report["total"][field] for field in fields] == approx(figures(tsc_mhz), rel=0.005)


@pytest.mark.parametrize("options", [
    pytest.param([f"--counter=cycles={CLOCK}"], id="others-absent",
                 marks=pytest.mark.skipif(HAS_PMU, reason="this machine has better sources")),
    pytest.param(fed(cycles=CLOCK, source="cycles-time"), id="others-still"),
])
@attempts(2)
def test_cycles_over_time_leaves_out_idle_time(corebusy, workloads, options):
    workloads.start("spin", percent=20, seconds=30, cpu=WORK_CPU)
    report = corebusy.report(*options, "-C", WORK_CPU, "-d", 0.3)
    with noisy():
        assert report["total"]["freq_mhz"] == approx(1000, rel=0.02)


@needs_tsc
@attempts(2)
def test_tasks_get_their_figures_from_counters_too(corebusy, workloads):
    spin = workloads.argv("spin", seconds=0.2, percent=50)
    report = corebusy.report(*fed(cycles=CLOCK, ref_cycles=TSC), "--by=process", "--", *spin)
    assert report["sources"]["freq_mhz"] == "cycles"
    with noisy():
        assert only(report["rows"])["freq_mhz"] == approx(1000, rel=0.01)


@pytest.mark.sanitize
@pytest.mark.parametrize("broken", [STILL, "context-switches"], ids=["still", "barely-moves"])
@attempts(3)
def test_counter_that_does_not_count_is_passed_over(corebusy, workloads, broken):
    workloads.start("spin", seconds=30, cpu=WORK_CPU)
    report = corebusy.report(*fed(cycles=broken, ref_cycles=broken), "-C", WORK_CPU, "-d", 0.1)
    assert report["sources"]["freq_mhz"] == "probe" and "cycles" in report["unavailable"]
    with noisy():
        assert report["total"]["freq_mhz"] > 400 and report["total"]["cpu_percent"] > 98


@pytest.mark.sanitize
def test_cpu_that_never_ran_the_command_has_no_freq(corebusy, workloads):
    report = corebusy.report("--", *workloads.argv("spin", seconds=0.05), cpu=WORK_CPU)
    unused = row(report, cpu=CPUS[0])
    assert (unused["freq_mhz"], unused["core_busy_percent"], unused["cpu_percent"]) == (None, None, 0)
    assert report["total"]["freq_mhz"] == row(report, cpu=WORK_CPU)["freq_mhz"] > 0


@needs_pmu
@attempts(3)
def test_real_counters_agree_with_perf(corebusy, workloads):
    workloads.start("spin", seconds=30, cpu=WORK_CPU)
    stat = corebusy.start("-C", WORK_CPU, "-d", 30, "-e", "cycles,instructions", "--format=json")
    perf = perf_stat([CLOCK, "cycles", "instructions"], "-C", WORK_CPU, "sleep", 1)
    report = stat.stop().expect().report
    assert report["sources"]["freq_mhz"] != "probe"
    with noisy():
        assert report["total"]["freq_mhz"] == approx(perf["cycles"] / perf[CLOCK] / 1000, rel=0.02)
        for name in ("cycles", "instructions"):
            assert event(report, name)["per_cpu_sec"] == approx(perf[name] / perf[CLOCK] * 1000, rel=0.03)


@pytest.mark.sanitize
def test_event_rates_divide_by_cpu_time(corebusy):
    report = corebusy.report("-d", 0.1)
    cpu_seconds = count(report, CLOCK) / 1e9
    assert cpu_seconds == approx(len(CPUS) * report["duration_s"], rel=0.1)
    for name in ("context-switches", "cpu-migrations", "page-faults"):
        assert event(report, name)["per_cpu_sec"] == approx(count(report, name) / cpu_seconds, rel=0.01)
        assert event(report, name)["running_percent"] == 100


@pytest.mark.sanitize
def test_events_by_name_term_and_modifier(corebusy, workloads):
    names = ["page-faults", "page-faults:u", "page-faults:k", "software/config=2/"]
    report = corebusy.report("-e", ",".join(names), "--", *workloads.argv("faults", count=5000))
    both, user, kernel, by_term = (count(report, name) for name in names)
    assert both == user + kernel == by_term and 5000 < user < 5200


@pytest.mark.parametrize("confinement", ["affinity", "cpuset"])
@pytest.mark.accounting
def test_cpus_that_corebusy_may_not_run_on_are_measured(corebusy, workloads, cgroups, confinement):
    place = dict(cpu=CPUS[0])
    if confinement == "cpuset":
        place = dict(cgroup=cgroups.make("confined", v1="cpuset"))
        (place["cgroup"].path / "cpuset.cpus").write_text(str(CPUS[0]))
    workloads.start("spin", seconds=30, cpu=WORK_CPU)
    report = corebusy.report("-d", 0.1, **place)
    assert [each["cpu"] for each in report["rows"]] == CPUS
    assert row(report, cpu=WORK_CPU)["cpu_percent"] > 98
    assert row(report, cpu=WORK_CPU)["freq_mhz"] > 400


@pytest.mark.sanitize
def test_a_source_that_is_forced_works_or_gives_its_reason(corebusy, workloads):
    workloads.start("spin", seconds=30, cpu=WORK_CPU)
    assert corebusy.report("--source", " Probe ", "-d50ms")["sources"]["freq_mhz"] == "probe"
    for source in ("aperf", "cycles", "cycles-time"):
        message = complaint(corebusy.run(*fed(source=source), "-d50ms", status=1))
        assert f"cannot take Freq from {source}" in message and "stands still" in message
    assert "aperf, cycles" in complaint(corebusy.run("--source=tsc", status=2))
