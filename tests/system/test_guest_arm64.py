"""A real PMU: the emulated one counts one cycle a nanosecond, in idle too, and can be overbooked.

An instruction takes four cycles.
"""

import re

import pytest
from pytest import approx

from harness.guest import ARM64, Guest
from harness.guest_results import column, metrics_of, report_of, reports_of, words_of
from harness.output import row

pytestmark = pytest.mark.guest

# arm64 has fentry from 6.4 on.
ARM64_6_12 = Guest("6.12", "arm64")
# r11 is the cycles event. The PMU has seven counters.
TOO_MANY = ",".join(["r11"] * 14)
LOADS = {"busy": "join_spinner 1", "half idle": "join_spinner 1 percent=50 period=0.1"}
VIEWS = {
    "cpu": ("stat -d 0.5", {"cpu": 1}),
    "process": ("stat -d 0.5 --by process -e cycles", {"comm": "workload"}),
    "profile": ("profile -d 0.8 -C 1 -F 499", {"symbol": "hot"}),
}

SECTIONS = {
    # First, as the kernel frees an earlier run's counter only a while after that run.
    "taken away": """
        join_spinner 1
        when_ready workload hold-counters seconds=600 cpu=1 ready=3
        holder=$!
        start_corebusy stat -C 1 -I 1h --format json
        sleep 0.1; end_interval
        kill $holder; wait $holder || true
        for _ in 1 2 3; do sleep 0.1; end_interval; done
        stop_corebusy
    """,
    **{
        f"{view} {load}": f"{start}; corebusy {args} --format json"
        for view, (args, _) in VIEWS.items()
        for load, start in LOADS.items()
    },
    "multiplexed": f"join_spinner 1; corebusy stat -C 1 -d 1 -e {TOO_MANY} --format json",
    "multiplexed table": f"join_spinner 1; corebusy stat -C 1 -d 0.3 -e {TOO_MANY}",
    "multiplexed ratio": f"""
        join_spinner 1
        corebusy stat -C 1 -d 0.5 -e cycles,{TOO_MANY},instructions --format json
    """,
    "multiplexed task": f"""
        join_spinner 1
        corebusy stat -C 1 -d 1 --by process -e {TOO_MANY} --format json
    """,
    "serve": "join_spinner 1; start_corebusy serve; sleep 0.3; scrape",
    "nmi": "corebusy nmi -d 0.05",
    "cost alone": "corebusy nmi --profiling-cost --by cpu -d 0.2 --format json",
    "cost": f"""
        join_spinner 1
        start_corebusy stat -C 1 -d 1h -e {TOO_MANY} -o /dev/null
        corebusy nmi --profiling-cost --by cpu -d 0.4 --format json
    """,
    **{f"bounced {view}": f"""
        taskset -p 1 $$ >/dev/null
        start_corebusy {view} -C 1 -I 1h --format json
        set_online 1 0; set_online 1 1
        join_spinner 1
        taskset -p 2 $corebusy >/dev/null  # or its CPU would take turns from this one
        end_interval; sleep 0.4; end_interval
        stop_corebusy
    """ for view in ["stat", "profile"]},
    "self test": "corebusy check --self-test --format json",
}


@pytest.fixture(scope="module", params=[ARM64, ARM64_6_12], ids=str)
def guest(request):
    return request.param


@pytest.fixture(scope="module")
def ran(guest):
    # Time goes by instructions. By the host's clock, QEMU's counters leap while they sample.
    return guest.run(SECTIONS, qemu="-icount shift=2")


def clock_beside(samples, seconds):
    """arm64 stops all counters in a sample's interrupt, which takes the emulator 11 us.

    A sampler's first period can come from the clock probe, which reads a quarter of the counter's
    rate here, and so there can be four times the samples.
    """
    return approx(1000 * (1 - samples * 11e-6 / seconds), rel=0.02)


def clock_of(report):
    return clock_beside(report["total"].get("samples", 0), report["total"]["cpu_time_s"])


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("view", VIEWS)
def test_real_cycles_read_1000_mhz(ran, view, load):
    report = report_of(ran[f"{view} {load}"])
    assert report["sources"]["freq_mhz"] == "cycles-time"
    assert row(report, **VIEWS[view][1])["freq_mhz"] == clock_of(report)
    assert report["lost"]["reads"] == 0


def test_half_idle_cpu_has_a_lower_average_clock(ran):
    cpu = row(report_of(ran["cpu half idle"]), cpu=1)
    assert 25 < cpu["cpu_percent"] < 85
    assert cpu["avg_mhz"] == approx(10 * cpu["cpu_percent"], rel=0.02)


@pytest.mark.parametrize("load", LOADS)
def test_samples_come_from_cycles(ran, load):
    report = report_of(ran[f"profile {load}"])
    assert report["sampling"]["event"] == "cycles"
    assert row(report, symbol="hot")["overhead_percent"] > 50


@pytest.mark.parametrize("load", LOADS)
def test_task_gets_the_cycles_of_its_own_time(ran, load):
    task = row(report_of(ran[f"process {load}"]), comm="workload")
    assert column(task["events"], "count") == [approx(task["cpu_time_s"] * 1e9, rel=0.02)]


def test_multiplexed_counts_are_scaled(ran):
    report = report_of(ran["multiplexed"])
    assert len(report["events"]) == 14
    for event in report["events"]:
        assert 10 < event["running_percent"] < 90
        assert event["per_cpu_sec"] == approx(1e9, rel=0.05)
    assert report["total"]["freq_mhz"] == approx(1000, rel=0.02)
    assert re.search(r"r11 .*\(\d\d\.\d\d%\)", ran["multiplexed table"].expect().stdout)


def test_ratio_of_multiplexed_events_is_right(ran):
    report = report_of(ran["multiplexed ratio"])
    cycles, *_, instructions = report["events"]
    assert 10 < instructions["running_percent"] < 90
    assert instructions["running_percent"] == approx(cycles["running_percent"], abs=0.1)
    assert report["total"]["insn_per_cycle"] == approx(0.25, rel=0.02)


def test_multiplexed_counts_of_a_task_are_scaled(ran):
    task = row(report_of(ran["multiplexed task"]), comm="workload")
    assert column(task["events"], "count") == [approx(task["cpu_time_s"] * 1e9, rel=0.05)] * 14


def test_counter_that_others_hold_is_unknown_until_they_let_go(ran):
    held, _, _, free, _ = reports_of(ran["taken away"])
    assert held["sources"]["freq_mhz"] == "probe" and "no counter is free" in held["unavailable"]["cycles"]
    assert held["lost"]["reads"] > 0 == free["lost"]["reads"]
    assert free["total"]["freq_mhz"] == approx(1000, rel=0.02)


@pytest.mark.parametrize("view", ["stat", "profile"])
def test_counters_count_again_after_their_cpu_was_offline(ran, view):
    partial, full, _ = reports_of(ran[f"bounced {view}"])
    assert "CPU 1" in partial["unavailable"] and "CPU 1" not in full["unavailable"]
    assert full["total"]["freq_mhz"] == clock_of(full)


def test_prometheus_gives_the_clock_and_no_nmis(ran):
    metrics = metrics_of(ran["serve"])
    seconds = metrics['corebusy_cpu_clocked_seconds_total{cpu="1"}']
    assert metrics['corebusy_cpu_cycles_total{cpu="1"}'] / seconds == approx(1e9, rel=0.02)
    assert not [series for series in metrics if "nmi" in series]


def test_nmis_cannot_be_observed(ran):
    text = words_of(ran["nmi"].expect().stdout)
    assert text.count("cannot be observed") == 1 and "No NMIs" not in text
    assert report_of(ran["cpu busy"])["total"]["nmi_count"] is None


def test_multiplexing_cost_is_shown_or_its_refusal_explained(ran, guest):
    report = report_of(ran["cost"])
    if guest == ARM64:
        assert "fentry" in report["unavailable"]["multiplexing"]
        assert report["total"]["multiplexing_ns"] is None
    else:
        assert row(report, cpu=1)["multiplexing_count"] >= 10
        assert row(report, cpu=1)["multiplexing_ns"] > 0
        assert row(report, cpu=0)["multiplexing_count"] == 0
        assert report_of(ran["cost alone"])["total"]["multiplexing_count"] == 0


def test_self_test_notices_that_the_counter_is_not_the_clock(ran):
    """The emulator adds at 250 MHz, whatever its cycles counter says."""
    report = ran["self test"].expect(1).report

    def measured(**keys):
        return float(row(report, **keys)["detail"].split(";")[0])

    samples, busy_ms = (measured(subject=f"CPU 1 {name}") for name in ("sampler, count", "task time, ms"))
    assert measured(status="failed", source="cycles-time") == clock_beside(samples, busy_ms / 1000)
