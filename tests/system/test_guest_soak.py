"""What could crash a kernel or corrupt counts: preemption, hotplug, renames, forks and no JIT."""

import pytest
from pytest import approx

from harness.figures import count, cpu_time
from harness.guest import X86_6_12, X86_NEWEST
from harness.guest_pmu import INTEL, TSC_MHZ, VM
from harness.guest_results import column, metrics_of
from harness.guest_truth import Observed, clock
from harness.output import row

pytestmark = pytest.mark.guest

CPUS = 3
NO_JIT = "sysctl.net.core.bpf_jit_enable=0"
# The rates of these are known, and a renaming task has no faults.
KNOWN_EVENTS = "-e msr/tsc/,page-faults,msr/smi/,minor-faults"
TASK_VIEWS = {
    **{key: f"stat --by {key} {KNOWN_EVENTS}" for key in ["process", "thread", "comm", "cgroup"]},
    "estimate": f"stat --by process --source cycles-time {KNOWN_EVENTS}",
}
OTHER_VIEWS = {
    "cpu": "stat",
    "nmi": "nmi --profiling-cost",
    "record": "record --samples --by process --view stat -F 99 -o soak.data",
    "profile": "profile -g -F 299 --by comm --no-lines",
}
STORM = """
    mkdir -p /sys/fs/cgroup/storm
    when_ready on 1 load run 600 r:0:3000 s:0:3000
    when_ready on 1 load run 600 p:0:700
    when_ready sh -c 'echo 0 >/sys/fs/cgroup/storm/cgroup.procs
        exec taskset -c 1,2 load run 600 f:0:5000 r:0:1000 s:0:10000'
"""


def soak(views, start_live_view, read_live_view):
    starts = (f'start_corebusy {args} -I 0.25 --format json >{name}.json; pids="$corebusy $pids"'
              for name, args in views.items())
    return STORM + f"""
    {start_live_view}
    pids=$!
    {"; ".join(starts)}
    for _ in 1 2 3; do
        set_online 2 0
        corebusy stat --by process -o /dev/null -- workload execs count=3 >/dev/null
        vm-nmi 1 1
        set_online 2 1
        sleep 0.75
        {read_live_view}
    done
    # In reverse, so that the nmi view sees all of the samplers' NMIs.
    for pid in $pids; do kill $pid; wait $pid; done
    """


SOAK_SECTIONS = {
    # In two halves. The interpreted hooks of all views at once leave an emulated CPU no time for them.
    "soak tasks": soak(TASK_VIEWS, "start_top --by process", "refresh_top >soak.top"),
    "soak others": soak(OTHER_VIEWS, "start_corebusy serve --by cgroup", "scrape >soak.prom"),
    **{name: f"cat {name}.json" for name in TASK_VIEWS | OTHER_VIEWS},
    "serve": "cat soak.prom",
    "top": "cat soak.top",
    "replay": "corebusy report soak.data --format json",
    "jit": "cat /proc/sys/net/core/bpf_jit_enable",
}
# A VM without APERF needs the most hooks, and two pinned counters for each view.
ROOMY_VM = VM.but(settings="aperf=0 ref_any=1 counters=26")
SOAKS = {"metal": (INTEL, ""), "vm without the JIT": (ROOMY_VM, NO_JIT)}


@pytest.fixture(scope="module", params=SOAKS)
def soaked(request):
    machine, append = SOAKS[request.param]
    machine = machine.but(guest=X86_NEWEST, smp=str(CPUS), shift=1)
    ran = machine.run(SOAK_SECTIONS, append=f"preempt=full {append}", timeout=600)
    ran["soak tasks"].expect()
    ran["soak others"].expect()
    assert ran["jit"].stdout == ("0\n" if append else "1\n")
    return ran


def whole_intervals(ran, view):
    """Those in which no CPU came or went, without the last, which can be very short."""
    reports = Observed(ran[view]).reports[:-1]
    whole = [each for each in reports if "CPU 2" not in each["unavailable"]]
    assert 3 <= len(whole) < len(reports)
    return whole


def sum_of_known(report, event):
    return sum(count(each, event) or 0 for each in report["rows"])


def counted_seconds(report):
    """Each tick of the TSC belongs to one row, idle's included."""
    return sum_of_known(report, "msr/tsc/") / (TSC_MHZ * 1e6)


def assert_ticks_add_up(reports):
    """Ticks can move to a later interval: when an emulated CPU loses its turn at an edge, and when a
    task is preempted as it reports a rename. None may be lost or counted twice."""
    longest_turn_s = 0.03
    counted_s = due_s = 0
    for report in reports:
        seconds, duration_s = counted_seconds(report), report["duration_s"]
        assert (CPUS - 1) * duration_s - longest_turn_s < seconds < CPUS * duration_s + longest_turn_s
        if "some counts of CPU 2" in report["unavailable"]:
            continue
        cpus = round(seconds / duration_s)
        assert seconds == approx(cpus * duration_s, abs=longest_turn_s)
        counted_s, due_s = counted_s + seconds, due_s + cpus * duration_s
    # Moves cancel out, except at the edges of the intervals that were left out.
    assert counted_s == approx(due_s, rel=0.003, abs=longest_turn_s)


def mean_mhz(rows):
    """Over the whole soak. An emulated CPU can lose its turn between reading two counters, which
    moves milliseconds of one of them to the next row."""
    return sum(each["freq_mhz"] * each["cpu_time_s"] for each in rows) / cpu_time(rows)


def test_cpus_stay_right(soaked):
    stormy = [row(report, cpu=1) for report in whole_intervals(soaked, "cpu")]
    assert min(column(stormy, "cpu_percent")) > 30 and mean_mhz(stormy) == clock(3000)


@pytest.mark.parametrize("view", ["process", "thread", "comm", "cgroup"])
def test_tasks_stay_right(soaked, view):
    reports = whole_intervals(soaked, view)
    assert mean_mhz(column(reports, "total")) == clock(3000)
    assert_ticks_add_up(reports)
    for report in reports:
        assert 30 < report["total"]["cpu_percent"] <= 101 * CPUS
        assert report["lost"]["keys"] == 0
        assert sum_of_known(report, "msr/smi/") <= (10 * report["duration_s"] + 1) * CPUS


def test_hooks_of_the_estimate_keep_their_counts(soaked):
    reports = whole_intervals(soaked, "estimate")
    assert {report["sources"]["freq_mhz"] for report in reports} == {"cycles-time"}
    assert_ticks_add_up(reports)


def test_no_nmi_is_missed(soaked):
    stormy = [row({"rows": each["cpus"]}, cpu=1) for each in Observed(soaked["nmi"]).reports]
    assert sum(column(stormy, "nmi_count")) == sum(column(stormy, "proc_nmi_count")) > 100


def test_other_views_see_the_storm(soaked):
    for report in [*whole_intervals(soaked, "profile"), *whole_intervals(soaked, "record")]:
        assert "renamer" in column(report["rows"], "comm")
    assert "renamer" in column(Observed(soaked["replay"]).report["rows"], "comm")
    assert "renamer" in soaked["top"].stdout
    assert any('cgroup="/storm"' in series for series in metrics_of(soaked["serve"]))


@pytest.fixture(scope="module")
def renaming():
    """On one CPU, so that whatever wakes is likely to preempt the renamer inside a hook."""
    renamer = "when_ready load run 600 r:0:1000"
    sections = {
        "preempted": f"""
            {renamer}
            when_ready load run 600 p:0:300
            corebusy stat --by comm -d 1 {KNOWN_EVENTS} --format json
        """,
        "wrapped": f"""
            {renamer}
            for _ in 1 2 3 4 5 6; do
                corebusy stat --by comm --format json -o - -- load run 0.1 a:0:1000
            done
        """,
    }
    return INTEL.but(guest=X86_NEWEST, smp="1").run(sections, append="preempt=full")


def test_wrapped_command_is_measured_beside_a_task_that_renames_itself(renaming):
    seen = Observed(renaming["wrapped"])
    for report, load in zip(seen.reports, seen.loads, strict=True):
        # The command's own clock starts before its exec, and stops before its exit.
        assert report["total"]["cpu_time_s"] == approx(load["cpu_s"], abs=0.01)


def test_task_that_is_preempted_while_it_renames_itself_keeps_its_counts(renaming):
    report = Observed(renaming["preempted"]).report
    task = row(report, comm="renamer")
    assert counted_seconds(report) == approx(report["duration_s"], rel=0.02)
    assert task["cpu_percent"] > 50 and task["freq_mhz"] == clock(3000)
    assert count(task, "page-faults") == count(task, "minor-faults") == 0
    assert count(task, "msr/smi/") <= 11
    # Counters are read at the switch, but the kernel bills a waking task from just before it.
    assert count(task, "msr/tsc/") == approx(task["cpu_time_s"] * TSC_MHZ * 1e6, rel=0.03)


@pytest.mark.parametrize("guest", [X86_6_12, X86_NEWEST], ids=str)
def test_without_the_jit_figures_are_right(guest):
    spin = "at 1700 load run 0.3 a:0:10000"
    sections = {
        "process": f"measure '{spin}' stat -d 1h --by process --format json",
        "wrapped": "at 1700 corebusy stat --format json -o - -- load run 0.3 a:0:10000",
        "profile": f"measure '{spin}' profile -g --format json",
        "check": "corebusy check --format json",
    }
    ran = INTEL.but(guest=guest, smp="1").run(sections, append=NO_JIT)
    assert row(Observed(ran["process"]).report, comm="load")["freq_mhz"] == clock(1700)
    assert Observed(ran["wrapped"]).report["total"]["freq_mhz"] == clock(1700)
    assert row(Observed(ran["profile"]).report, symbol="func_a")["freq_mhz"] == clock(1700)
    report = Observed(ran["check"]).report
    for subject in ["freq_mhz", "cpu_percent", "nmi", "profile", "processes", "cgroups"]:
        assert row(report, subject=subject)["status"] == "available", subject
