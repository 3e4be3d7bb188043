"""Machines of other shapes: large, uneven, short of memory, with isolated or polling CPUs."""

import pytest
from pytest import approx

from harness.guest import X86_6_1, X86_6_12
from harness.guest_results import column, heaviest, report_of, reports_of
from harness.output import json_lines, row

pytestmark = pytest.mark.guest

VIEWS = {
    "stat": "stat -d 1h",
    "process": "stat -d 1h --by process",
    "nmi": "nmi",
    "profile": "profile -g",
    "record": "record -g --by process",
    "serve": "serve",
}
# The kernel's account of the memory in the BPF maps of a running corebusy.
MAP_BYTES = """
    cat /proc/$corebusy/fdinfo/* | awk '
        $1 == "memlock:" { bytes = $2 }
        $1 == "map_id:" && !seen[$2]++ { sum += bytes }
        END { print sum }'
"""


@pytest.fixture(scope="module")
def large():
    def measure(args):
        return f"join_spinner 37; corebusy {args} -d 0.3 --format json"

    sections = {key: measure(f"stat --by {key}") for key in ["cpu", "core", "socket", "process"]}
    sections |= {
        "profile": measure("profile -F 49 --by cpu,symbol"),
        "nmi": "start_corebusy nmi --format json; vm-nmi 3 63; stop_corebusy",
        "uneven": "set_online 36 0; " + measure("stat --by core"),
    }
    return X86_6_1.run(sections, smp="64,sockets=2,cores=16,threads=2")


def test_64_cpus_have_a_row_each(large):
    report = report_of(large["cpu"])
    assert column(report["rows"], "cpu") == list(range(64))
    assert row(report, cpu=37)["cpu_percent"] == approx(100, abs=2)
    assert column(report_of(large["nmi"])["cpus"], "nmi_count") == [0] * 63 + [3]


def test_cores_of_two_sockets_stay_apart(large):
    report = report_of(large["core"])
    places = [(each["socket"], each["core"]) for each in report["rows"]]
    assert places == [(socket, core) for socket in range(2) for core in range(16)]
    assert 48 < row(report, socket=1, core=2)["cpu_percent"] < 98


def test_sockets_add_up(large):
    report = report_of(large["socket"])
    assert column(report["rows"], "socket") == [0, 1]
    # Not its CPU%: a stall among the 64 edges makes the idle CPUs' spans longer than the busy one's.
    assert row(report, socket=1)["cpu_time_s"] > 0.98 * 0.3
    total = report["total"]["cpu_time_s"]
    assert sum(column(report["rows"], "cpu_time_s")) == approx(total, abs=1e-5)


def test_tasks_and_samples_are_found_on_a_high_cpu(large):
    assert row(report_of(large["process"]), comm="workload")["cpu_percent"] > 60
    assert row(report_of(large["profile"]), cpu=37, symbol="hot")["samples"] > 0


def test_core_with_one_thread_left_is_not_halved(large):
    report = report_of(large["uneven"])
    assert len(report["rows"]) == 32
    assert row(report, socket=1, core=2)["cpu_percent"] == approx(100, abs=2)


@pytest.fixture(scope="module")
def small():
    sections = {
        name: f"start_corebusy {args} >/dev/null\n{MAP_BYTES}\nstop_corebusy"
        for name, args in VIEWS.items()
    }
    sections["possible"] = "cat /sys/devices/system/cpu/possible"
    return X86_6_1.run(sections, smp="2,maxcpus=240", memory="512M")


@pytest.mark.parametrize("view", VIEWS)
def test_240_possible_cpus_need_little_kernel_memory(small, view):
    assert small["possible"].stdout == "0-239\n"
    assert 0 < small[view].measured < 32 << 20


def interrupts_of_cpu_1(args, load=""):
    """Prints cross-CPU calls and timer interrupts, before and after a while of measuring."""
    count = """awk '$1 == "CAL:" { cal = $3 } $1 == "LOC:" { loc = $3 }
        END { print "[" cal "," loc "]" }' /proc/interrupts"""
    start = f"start_corebusy {args} -I 20ms -o /dev/null" if args else ""
    return f"{start}\n{load}\nsleep 0.1\n{count}\nsleep 0.3\n{count}"


@pytest.fixture(scope="module")
def isolated():
    runs = ["", "profile", "stat -C 0", "stat --by process -C 0", "nmi -C 0", "profile -C 0"]
    sections = {args: interrupts_of_cpu_1(args) for args in runs}
    # Only once, as a busy CPU without a tick leaves the emulator little time for the other.
    sections["busy -C 0"] = interrupts_of_cpu_1("stat -C 0", load="start_spinner 1")
    sections["tickless"] = """
        start_corebusy stat -I 1h --format json
        start_spinner 1
        end_interval
        sleep 0.2
        end_interval
    """
    return X86_6_1.run(sections, append="isolcpus=1 nohz_full=1 tsc=reliable")


def calls_and_ticks(result):
    before, after = json_lines(result.expect().stdout)
    return after[0] - before[0], after[1] - before[1]


@pytest.mark.parametrize("view", ["stat", "stat --by process", "nmi", "profile", "busy"])
def test_cpu_outside_the_list_is_left_alone(isolated, view):
    calls, ticks = calls_and_ticks(isolated[f"{view} -C 0"])
    usual_calls, usual_ticks = calls_and_ticks(isolated[""])
    assert calls <= usual_calls + 2 and ticks <= usual_ticks + 5
    # Measuring that CPU does show in these counts.
    calls, ticks = calls_and_ticks(isolated["profile"])
    assert calls > usual_calls + 2 and ticks > usual_ticks + 5


def test_tickless_cpu_reads_busy(isolated):
    assert row(reports_of(isolated["tickless"])[1], cpu=1)["cpu_percent"] == approx(100, abs=2)


@pytest.fixture(scope="module")
def polling():
    # One CPU, as one that polls would take the emulator's time from the others.
    half_idle = "-- workload spin seconds=1 percent=50 period=0.1"
    sections = {
        "idle": "corebusy -d 0.5 --format json",
        "half": f"corebusy stat -a --format json -o - {half_idle}",
        "profile": f"corebusy profile -a -F 199 --format json -o profile.json {half_idle} >/dev/null"
        "; cat profile.json",
    }
    return X86_6_12.run(sections, smp=1, append="idle=poll")


def test_polling_is_not_work(polling):
    assert report_of(polling["idle"])["total"]["cpu_percent"] < 40
    spin, report = json_lines(polling["half"].expect().stdout)
    # Beside the spinner, the machine runs corebusy and the kernel's threads.
    assert -0.02 < report["total"]["cpu_time_s"] - spin["cpu_s"] < 0.35
    hot = heaviest(report_of(polling["profile"]))
    assert hot["symbol"] == "hot" and hot["overhead_percent"] > 60
