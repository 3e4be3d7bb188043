"""Lost time on other kernels: cgroup v2, starvation, NMIs, interrupts and the clock."""

import pytest
from pytest import approx

from harness.guest import X86_5_10, X86_6_1, X86_6_12, X86_NEWEST
from harness.guest_pmu import INTEL
from harness.guest_results import report_of, reports_of
from harness.guest_truth import Observed
from harness.lost_time import assert_adds_up, cause, first_cause, points
from harness.output import json_lines

pytestmark = pytest.mark.guest

QUOTA = """
    cp workload backup
    cd /sys/fs/cgroup
    echo +cpu >cgroup.subtree_control
    mkdir svc svc/inner
    echo +cpu >svc/cgroup.subtree_control
    # cpu.stat also counts the rest of a period in which the spinner stops with its quota spent.
    echo 5000 20000 >svc/cpu.max
"""


def watched(neighbour):
    """Prints the report and the kernel's accounts, which are whole only while the task is stopped."""
    return f"""
        {"taskset -c 1 ./backup spin seconds=600 &" if neighbour else ""}
        start_spinner 1
        echo $spinner >/sys/fs/cgroup/svc/inner/cgroup.procs
        accounts() {{
            kill -STOP $spinner
            sleep 0.3
            read -r _ delay _ </proc/$spinner/schedstat
            while read -r name value; do
                [ $name != throttled_usec ] || echo "[${{value}}e-6, ${{delay}}e-9]" >>accounts
            done </sys/fs/cgroup/svc/cpu.stat
        }}
        rm -f accounts
        taskset -p 1 $$ >/dev/null
        accounts
        start_corebusy why -G /svc -d 1h --format json
        kill -CONT $spinner
        sleep 2
        accounts
        stop_corebusy
        cat accounts
    """


SECTIONS = {
    "set up": QUOTA,
    "quota": watched(neighbour=False),
    "quota and neighbour": watched(neighbour=True),
    # Nothing is kept back for ordinary tasks, so the spinner never runs.
    "starved": """
        taskset -p 1 $$ >/dev/null
        echo -1 >/proc/sys/kernel/sched_rt_runtime_us
        [ ! -e /sys/kernel/debug/sched ] && mount -t debugfs none /sys/kernel/debug
        for server in /sys/kernel/debug/sched/fair_server/cpu1/runtime; do
            [ ! -e $server ] || echo 0 >$server
        done
        start_spinner 1
        when_ready taskset -c 1 ./backup spin seconds=60 fifo=1 ready=3
        hog=$!
        corebusy why -p $spinner -I 0.3 -n 2 --format json
        kill $hog
    """,
}


@pytest.fixture(scope="module", params=[X86_5_10, X86_6_1, X86_6_12, X86_NEWEST], ids=str)
def guest(request):
    return request.param.run(SECTIONS)


@pytest.mark.parametrize("section", ["quota", "quota and neighbour"])
def test_an_ancestors_quota_on_cgroup_v2(guest, section):
    report, before, after = json_lines(guest[section].expect().stdout)
    seconds = report["total"]["wanted_s"]
    throttled, delayed = (new - old for old, new in zip(before, after))
    assert_adds_up(report)
    assert first_cause(report) == ("throttled", "/svc")
    assert cause(report, "throttled")["percent"] == points(100 * throttled / seconds)
    assert cause(report, "waiting")["percent"] == points(100 * (delayed - throttled) / seconds)
    if section != "quota":
        assert cause(report, "waiting")["culprits"][0]["name"] == "backup"


def test_a_task_that_never_runs_lost_it_all(guest):
    for report in reports_of(guest["starved"]):
        assert first_cause(report) == ("waiting", "backup")
        assert (report["total"]["running_s"], report["total"]["lost_percent"]) == (0, 100)
        assert report["total"]["wanted_s"] == approx(report["duration_s"], rel=0.1)


WHY = "corebusy why --format json -o - --"
SPIN = "load run 1 a:0:1000 >/dev/null"
# Each takes 60% of the spinner's time. The quota's period is short, so that its last one is no matter.
RIVALS = {
    "throttled": ("/svc", "echo 4000 10000 >/sys/fs/cgroup/svc/cpu.max"),
    "waiting": ("backup", "when_ready ./backup spin seconds=600 ready=3; renice -n -2 -p $!"),
}
TIMERS = """
    when_ready corebusy profile --counter cycles=msr/tsc/ -F 3000 -o /dev/null --ready-fd 3
    kill -STOP $!  # its timers go on
"""
HARDWARE = {"nmi": "pmu mhz=2000 nmi_us=400", "slow_clock": "pmu mhz=1000", "irq": TIMERS}
PAIRS = {
    f"{rival} and {hardware}": f"""
        cp workload backup
        echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
        mkdir -p /sys/fs/cgroup/svc
        {set_hardware}
        start_spinner 0
        {"echo $spinner >/sys/fs/cgroup/svc/cgroup.procs" if rival == "throttled" else ""}
        {start_rival}
        corebusy why -p $spinner -d 1 --format json
    """
    for rival, (_, start_rival) in RIVALS.items()
    for hardware, set_hardware in HARDWARE.items()
}


@pytest.fixture(scope="module")
def simulated():
    return INTEL.but(smp="1", settings="watchdog_ms=4").run(
        {
            "slow": f"pmu mhz=1200; {WHY} sh -c '{SPIN}'",
            "turbo": f"pmu mhz=3000; {WHY} sh -c '{SPIN}'",
            "nmis": f"pmu mhz=2000 nmi_us=800; measure '{SPIN}' why -d 1h --format json",
            "nmis and slow": f"pmu mhz=1000 nmi_us=800; measure '{SPIN}' why -d 1h --format json",
            # An emulated CPU is so slow that each turn of this loop counts as a gap.
            "undisturbed": f"{WHY} workload gaps seconds=1",
            "timer": f"{TIMERS}{WHY} workload gaps seconds=1",
        }
        | PAIRS
    )


def test_a_slow_clock_is_a_part_of_running(simulated):
    slow, turbo = report_of(simulated["slow"]), report_of(simulated["turbo"])
    assert_adds_up(slow)
    assert first_cause(slow) == ("slow_clock", None)
    assert cause(slow, "slow_clock")["percent"] == points(40)
    assert cause(turbo, "slow_clock")["time_s"] == 0


@pytest.mark.parametrize("section, slowness", [("nmis", 0), ("nmis and slow", 0.5)])
def test_nmis_are_named_by_handler(simulated, section, slowness):
    observed = Observed(simulated[section])
    report, (truth,) = observed.report, observed.truth
    assert_adds_up(report)
    nmi = cause(report, "nmi")
    assert first_cause(report)[0] == ("slow_clock" if slowness else "nmi")
    assert nmi["culprits"][0]["name"] == "perf_event_nmi_handler"
    assert nmi["percent"] == points(100 * truth["nmi_count"] * 800e-6 / report["total"]["wanted_s"])
    assert cause(report, "slow_clock")["time_s"] == approx(slowness * report["total"]["running_s"], abs=0.02)


@pytest.mark.parametrize("rival", RIVALS)
@pytest.mark.parametrize("hardware", HARDWARE)
def test_the_scheduler_and_the_hardware_are_told_apart(simulated, rival, hardware):
    report = report_of(simulated[f"{rival} and {hardware}"])
    assert_adds_up(report)
    assert first_cause(report) == (rival, RIVALS[rival][0])
    assert report["causes"][1]["cause"] == hardware
    assert cause(report, rival)["percent"] == points(60)
    # Of the other 40%, NMIs take 400 us in every 4 ms, and half the clock wastes half.
    # Interrupts take the share of it that they take alone.
    _, alone = json_lines(simulated["timer"].expect().stdout)
    shares = {"nmi": 10, "slow_clock": 50, "irq": cause(alone, "irq")["percent"]}
    assert cause(report, hardware)["percent"] == points(0.4 * shares[hardware])


def test_interrupts_are_what_a_busy_loop_misses(simulated):
    (fast, calm), (slow, report) = (json_lines(simulated[name].expect().stdout) for name in ("undisturbed", "timer"))
    assert first_cause(report) == ("irq", "local timer")
    more_lost = report["total"]["lost_percent"] - calm["total"]["lost_percent"]
    assert more_lost == points(100 * (1 - slow["gaps"] / fast["gaps"]))
