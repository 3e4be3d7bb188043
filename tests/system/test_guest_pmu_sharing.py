"""corebusy leaves the PMU's counters to other users, and copes with those that take them."""

import re

import pytest
from pytest import approx

from harness.figures import count
from harness.guest_pmu import AMD, INTEL
from harness.guest_results import column
from harness.guest_truth import Observed, clock, share, sources_of
from harness.output import only, row

pytestmark = pytest.mark.guest

BURSTS = "taskset -c 1 load run 1 a:0:5000 s:0:35000"
SIX_EVENTS = "branches,branch-misses,cache-references,cache-misses,cycles,instructions"
LIST_HOOKS = "cat /proc/$corebusy/fdinfo/* | grep tp_name"
COMMANDS = {
    "stat": "stat -d 0.02",
    "process": "stat -d 0.02 --by process",
    "profile": "profile -d 0.02",
    "wrapped": "stat -- true",
}

COMMON = {
    "opened": "truth corebusy stat -d 0.05 -o /dev/null",
    "default": f"measure '{BURSTS}' stat -d 1h --format json",
    "hooks": f"start_corebusy stat -d 1h -o /dev/null; {LIST_HOOKS}; stop_corebusy",
    "hooks for sched": f"pmu aperf=0 ref_cycles=0; start_corebusy stat -d 1h -o /dev/null; {LIST_HOOKS}; stop_corebusy",
    # All on one CPU. A CPU that lost its turn in a rotation would stop one group's counters for long.
    "chosen": f"""
        pmu counters=3
        when_ready load run 10 a:0:1000
        measure 'sleep 0.3' stat -d 1h -C 0 -e {SIX_EVENTS} --format json
    """,
    "rotation cost": f"""
        pmu counters=3
        measure 'corebusy stat -e {SIX_EVENTS} -C 1 -d 0.2 -o /dev/null; workload execs count=3' \\
            nmi --profiling-cost --by cpu --format json
    """,
    "side band": """
        when_ready workload side-band seconds=600 ready=3
        measure 'workload execs count=5' nmi --profiling-cost --by cpu --format json
    """,
}
# Only without APERF and MPERF does corebusy need the counters that Intel has one of.
OF_INTEL = {
    "beside serve": "start_corebusy serve; on 1 load count ref-cycles 0.1; stop_corebusy",
    **{
        f"after {name}": f"pmu aperf=0; corebusy {args} >/dev/null; mark; show_truth"
        for name, args in COMMANDS.items()
    },
    "in a loop": "pmu aperf=0; for _ in 1 2 3 4; do corebusy stat -d 0.05 --format json; done",
    "cycles held": f"""
        pmu aperf=0
        when_ready load hold cycles 4
        holder=$!
        start_corebusy stat -C 1 -I 1h --format json
        mark
        for _ in 1 2 3; do {BURSTS}; mark; end_interval; show_truth; done
        kill $holder
        for _ in 1 2; do sleep 0.1; end_interval; done
        {BURSTS}
        stop_corebusy
    """,
    "ref-cycles held": """
        pmu aperf=0
        when_ready load hold ref-cycles 1
        when_ready on 1 load run 10 a:0:1000
        corebusy profile -C 1 -I 0.15 -n 4 --format json
    """,
}
_boots = {}


@pytest.fixture(params=[INTEL, AMD], ids=str)
def machine(request):
    return request.param


def boot(machine):
    if machine not in _boots:
        _boots[machine] = machine.run(COMMON | (OF_INTEL if machine == INTEL else {}))
    return _boots[machine]


@pytest.fixture
def ran(machine):
    return boot(machine)


@pytest.fixture
def intel():
    return boot(INTEL)


def test_default_view_pins_nothing_and_leaves_guests_their_pmu(ran):
    truth = Observed(ran["opened"]).truth
    assert sum(column(truth, "opened")) >= 4
    assert column(truth, "opened_pinned") == column(truth, "opened_for_guests") == [0, 0]


def test_default_view_makes_nothing_multiplex(ran, machine):
    seen = Observed(ran["default"])
    assert column(seen.truth, "refused") == [0, 0]
    counted = [each for each in seen.report["events"] if each["count"] is not None]
    assert column(counted, "running_percent") == [approx(100, abs=0.1)] * len(counted)
    names = set(column(counted, "name"))
    assert {"cycles", "instructions"} <= names
    # AMD's six default events and the watchdog would need seven counters.
    optional = {"stalled-cycles-frontend", "stalled-cycles-backend", "branches", "branch-misses"}
    left_out = optional - names
    assert left_out and left_out <= set(seen.report["unavailable"])
    assert machine == AMD or "branches" in names


def test_default_view_hooks_no_interrupt_timer_or_idle_event(ran):
    hot = re.compile("idle|irq|timer|call_function|reschedule|sched_switch")
    assert "nmi_handler" in ran["hooks"].expect().stdout
    assert not hot.search(ran["hooks"].stdout)
    assert hot.search(ran["hooks for sched"].expect().stdout)


def test_chosen_events_multiplex_and_are_scaled(ran):
    seen = Observed(ran["chosen"])
    truth = seen.truth[0]
    assert truth["refused"] > 0 and min(column(seen.report["events"], "running_percent")) < 90
    cycles = truth["cycles"] / truth["duration_s"] * seen.report["duration_s"]
    rates = {"cycles": 1, "instructions": 2, "branches": 0.25, "cache-misses": 0.01}
    for name, per_cycle in rates.items():
        assert count(seen.report, name) == approx(cycles * per_cycle, rel=0.02), name
    cpu = only(seen.report["rows"])
    assert (cpu["freq_mhz"], cpu["cpu_percent"]) == (clock(3000), share(100))


def test_profiling_cost_has_rotations_and_side_band_records(ran):
    report = Observed(ran["rotation cost"]).report
    assert row(report, cpu=1)["multiplexing_count"] >= 20
    assert row(report, cpu=0)["multiplexing_count"] == 0
    assert Observed(ran["side band"]).report["total"]["side_band_count"] >= 3 * 5


def test_others_can_count_ref_cycles_beside_serve(intel):
    assert only(Observed(intel["beside serve"]).loads)["running_percent"] == approx(100, abs=0.1)


@pytest.mark.parametrize("command", COMMANDS)
def test_only_the_watchdog_holds_a_counter_once_corebusy_has_exited(intel, command):
    assert column(Observed(intel[f"after {command}"]).truth, "counters_in_use") == [1, 1]


def test_runs_in_a_loop_all_get_ref_cycles(intel):
    reports = Observed(intel["in a loop"]).reports
    assert list(map(sources_of, reports)) == [("cycles", "ref-cycles")] * 4


def test_held_counter_spoils_no_other_and_returns(intel):
    seen = Observed(intel["cycles held"])
    reports = seen.reports
    for report, truth in zip(reports[:3], seen.truths, strict=True):
        assert sources_of(report) == (None, "ref-cycles")
        assert report["total"]["cpu_percent"] == share(truth[1]["cpu_percent"])
    assert sources_of(reports[-1]) == ("cycles", "ref-cycles")
    assert reports[-1]["total"]["freq_mhz"] == clock(3000)


def test_held_counter_does_not_stop_the_sampler(intel):
    for report in Observed(intel["ref-cycles held"]).reports:
        assert report["sampling"]["event"] == "cycles"
        # An NMI during an edge has its sample in this interval, and is counted in the next.
        assert only(report["cpus"])["nmi_count"] + 1 >= report["total"]["samples"] > 100
        assert row(report, symbol="func_a")["freq_mhz"] is not None
