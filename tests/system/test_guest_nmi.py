"""Real NMIs, against /proc/interrupts and the kernel's own trace of them."""

import math
import re
from collections import namedtuple
from datetime import datetime

import pytest
from pytest import approx

from harness.guest import X86_GUESTS
from harness.guest_results import column, kernel_nmi_counts, metrics_of, report_of, words_of
from harness.output import row

pytestmark = pytest.mark.guest

BACKTRACE = "nmi_cpu_backtrace_handler"
INJECT = "mce_raise_notify [mce_inject]"
SENT = [3, 7]
SEND = "vm-nmi 3 0; vm-nmi 7 1"
TRACING = "/sys/kernel/tracing"
Call = namedtuple("Call", "comm pid cpu handler ns handled")


def during(args, script=SEND):
    return f"start_corebusy {args}\n{script}\nstop_corebusy"


def counting(handlers):
    # The emulator's monitor sends NMIs that land anywhere, also inside the sampler.
    under_profile = """
        start_spinner 0
        when_ready corebusy profile -F 4000 -C 0 --format json -o profile.json --ready-fd 3
        profiler=$!
        nmi_counts >counts
        start_corebusy nmi --format json
        taskset -c 1 vm-nmi 30
        vm-nmi 5 1
        stop_corebusy
        nmi_counts >>counts
        kill $profiler && wait $profiler
    """
    return {
        f"stat {handlers}": during("stat -d 1h --format json"),
        f"nmi {handlers}": during("nmi --format json"),
        f"sampled {handlers}": under_profile,
        f"sampled counts {handlers}": "cat counts",
        f"sampler {handlers}": "cat profile.json",
    }


TRACED = """
    vm-nmi 10 0
    vm-nmi 30 1
    start_spinner 1
    for _ in $(seq 8); do send_backtrace_nmis; done
"""
# Makes CPU 1 take a stack trace for each line that its handler prints, which is most of its time.
SLOW_HANDLER = f"""
    echo 1 >/sys/module/nmi_backtrace/parameters/backtrace_idle
    cd {TRACING}
    echo '*printk*' >set_ftrace_filter
    echo 2 >tracing_cpumask
    echo function >current_tracer
    echo 1 >options/func_stack_trace
"""
STORM = "taskset -c 0 sh -c 'for _ in $(seq 30); do echo l >/proc/sysrq-trigger; done'"
EXECS = "workload execs count=20 >/dev/null"
COST = "nmi --profiling-cost --by cpu --format json"

SECTIONS = {
    "none": "corebusy nmi -d 0.05",
    **counting(1),
    "second handler": "insmod /modules/mce-inject.ko",
    **counting(2),
    "traced": f"echo 1 >{TRACING}/events/nmi/nmi_handler/enable\n"
    + during("record --view nmi -F 99 --format json -o traced.data", TRACED),
    "trace": f"echo 0 >{TRACING}/events/nmi/nmi_handler/enable; cat {TRACING}/trace",
    "replayed": "corebusy report traced.data --view nmi --format json",
    "histograms": "corebusy report traced.data --view nmi --hist --format json",
    "by handler": "corebusy report traced.data --view nmi --by handler --format json",
    "replayed stat": "corebusy report traced.data --view stat --format json",
    "table": during("nmi --hist"),
    "inside a tracepoint": f"""
        id=$(cat {TRACING}/events/syscalls/sys_enter_getppid/id)
        when_ready taskset -c 0 workload slow-tracepoint seconds=600 id=$id ready=3
    """ + during("nmi --format json", "taskset -c 1 vm-nmi 20"),
    "one cpu": during("nmi -C 1 --format json"),
    "processes": during("stat -d 1h --by comm --format json"),
    "profile": during("profile -F 99 --top 1", "vm-nmi 7 1"),
    "profile one cpu": during("profile -F 99 -C 0 --format json"),
    "serve": during("serve", f"{SEND}; sleep 0.02; scrape"),
    "slow handler": SLOW_HANDLER,
    "storm": during("nmi --by cpu --format json", STORM),
    "storm in stat": during("stat -d 1h --format json", STORM),
    "self cost": during("nmi --self-cost --format json"),
    "statistics": "cat /proc/sys/kernel/bpf_stats_enabled",
    "unwatched": during(COST, EXECS),
    "watched": "when_ready workload side-band seconds=600 ready=3\n" + during(COST, EXECS),
    "hidden": "sysctl -q -w kernel.kptr_restrict=2\n" + during("nmi --by handler --format json"),
}


@pytest.fixture(scope="module", params=X86_GUESTS, ids=str)
def ran(request):
    return request.param.run(SECTIONS, modules=["mce-inject"])


@pytest.fixture(scope="module")
def calls(ran):
    pattern = r"^ *(.+)-(\d+) +\[(\d+)\].* nmi_handler: (.+)\(\) delta_ns: (\d+) handled: (\d+)$"
    found = re.findall(pattern, ran["trace"].expect().stdout, re.M)
    assert len(found) == 2 * (10 + 30 + 8)
    return [Call(*(int(word) if word.isdigit() else word for word in words)) for words in found]


def durations(calls, each):
    """The traced times of the calls that a row stands for, in order."""
    keys = {key: each[key] for key in ("cpu", "handler") if key in each}
    return sorted(call.ns for call in calls if keys.items() <= call._asdict().items())


def test_no_nmis_is_said_so(ran):
    assert "No NMIs happened" in ran["none"].expect().stdout


@pytest.mark.parametrize("handlers", [1, 2])
def test_nmis_are_counted_once_on_their_cpu(ran, handlers):
    assert column(report_of(ran[f"stat {handlers}"])["rows"], "nmi_count") == SENT
    report = report_of(ran[f"nmi {handlers}"])
    for field in ["nmi_count", "proc_nmi_count", "unclaimed"]:
        assert column(report["cpus"], field) == SENT
        assert report["total"][field] == sum(SENT)
    assert {(each["cpu"], each["handler"]): each["calls"] for each in report["rows"]} == {
        (cpu, name): SENT[cpu] for cpu in (0, 1) for name in [BACKTRACE, INJECT][:handlers]
    }


@pytest.mark.parametrize("handlers", [1, 2])
def test_no_nmi_is_missed_under_a_fast_profile(ran, handlers):
    report = report_of(ran[f"sampled {handlers}"])
    expected = kernel_nmi_counts(ran[f"sampled counts {handlers}"])
    assert column(report["cpus"], "nmi_count") == expected == [30, 5]
    assert report["lost"]["reads"] == 0
    profile = report_of(ran[f"sampler {handlers}"])
    assert profile["total"]["samples"] > 30
    assert column(profile["cpus"], "nmi_count") == [30]


def test_no_nmi_is_missed_inside_another_bpf_program(ran):
    report = report_of(ran["inside a tracepoint"])
    assert report["total"]["nmi_count"] == report["total"]["proc_nmi_count"] == 20
    assert "workload" in column(report["slowest"], "comm")


@pytest.mark.parametrize("section, rows", [("traced", 4), ("by handler", 2)])
def test_times_equal_the_trace(ran, calls, section, rows):
    report = report_of(ran[section])
    assert len(report["rows"]) == rows
    for each in [report["total"], *report["rows"], *report["cpus"]]:
        times = durations(calls, each)
        assert each["calls"] == len(times)
        assert (each["nmi_time_ns"], each["max_ns"]) == (sum(times), max(times))
        for field, share in [("p50_ns", 0.5), ("p99_ns", 0.99)]:
            assert each[field] == approx(times[math.ceil(share * len(times)) - 1], rel=0.07)


def test_claimed_and_unclaimed_nmis_are_told_apart(ran):
    report = report_of(ran["traced"])
    assert column(report["cpus"], "nmi_count") == [10, 38]
    assert column(report["cpus"], "unclaimed") == [10, 30]
    assert row(report, cpu=1, handler=BACKTRACE)["handled"] == report["total"]["handled"] == 8


def test_histogram_holds_each_call_in_its_bucket(ran, calls):
    rows = report_of(ran["histograms"])["rows"]
    assert len(rows) == 4
    for each in rows:
        times = durations(calls, each)
        assert sum(column(each["histogram"], "count")) == len(times)
        for bucket in each["histogram"]:
            assert bucket["count"] == sum(bucket["from_ns"] <= ns < bucket["to_ns"] for ns in times)


def test_histogram_is_drawn_for_each_handler(ran):
    text = ran["table"].expect().stdout
    for name in [BACKTRACE, INJECT]:
        drawing = text.split(f"\n\n{name}\n")[1].split("\n\n")[0]
        assert sum(map(int, re.findall(r"(\d+) +#+$", drawing, re.M))) == sum(SENT)


def test_slowest_are_those_of_the_trace(ran, calls):
    report = report_of(ran["traced"])
    slowest = report["slowest"]
    assert len(slowest) >= 3
    end = datetime.fromisoformat(report["time"])
    for nmi, call in zip(slowest, sorted(calls, key=lambda call: -call.ns)):
        assert (nmi["duration_ns"], nmi["cpu"], nmi["pid"]) == (call.ns, call.cpu, call.pid)
        assert nmi["handler"] == call.handler
        age_s = (end - datetime.fromisoformat(nmi["time"])).total_seconds()
        assert -0.001 <= age_s <= report["duration_s"]
    assert "workload" in column(slowest, "comm")


def test_recording_replays_the_nmis(ran):
    live, replayed = report_of(ran["traced"]), report_of(ran["replayed"])
    for part in ["total", "rows", "cpus", "slowest"]:
        assert replayed[part] == live[part]
    for field in ["nmi_count", "nmi_time_ns"]:
        assert column(report_of(ran["replayed stat"])["rows"], field) == column(live["cpus"], field)


def test_cpu_list_leaves_out_other_nmis(ran):
    report = report_of(ran["one cpu"])
    assert report["total"]["nmi_count"] == report["total"]["proc_nmi_count"] == SENT[1]
    assert set(column(report["rows"] + report["cpus"] + report["slowest"], "cpu")) == {1}
    cpus = report_of(ran["profile one cpu"])["cpus"]
    assert [(each["cpu"], each["nmi_count"]) for each in cpus] == [(0, SENT[0])]


def test_nmis_are_charged_to_the_task_they_interrupt(ran):
    report = report_of(ran["processes"])
    sender = row(report, comm="devmem")
    assert sender["nmi_count"] == report["total"]["nmi_count"] == sum(SENT)
    assert sender["nmi_time_ns"] == report["total"]["nmi_time_ns"] > 0


def test_profile_header_lists_only_cpus_with_nmis(ran):
    header = ran["profile"].expect().stdout.split("Overhead")[0]
    assert re.search(r"CPU 1\b.*\b7\b", header) and "CPU 0" not in header


def test_prometheus_has_counts_and_histograms(ran):
    metrics = metrics_of(ran["serve"])
    for cpu, count in enumerate(SENT):
        assert metrics[f'corebusy_cpu_nmis_total{{cpu="{cpu}"}}'] == count
        assert metrics[f'corebusy_cpu_claimed_nmis_total{{cpu="{cpu}"}}'] == 0
        labels = f'cpu="{cpu}",handler="{INJECT}"'
        assert metrics[f"corebusy_nmi_handler_calls_total{{{labels}}}"] == count
    prefix = f'corebusy_nmi_handler_duration_seconds_bucket{{handler="{INJECT}"'
    buckets = [value for series, value in metrics.items() if series.startswith(prefix)]
    assert buckets == sorted(buckets) and buckets[-2:] == [sum(SENT)] * 2


@pytest.mark.parametrize("section", ["storm", "storm in stat"])
def test_storm_is_warned_of(ran, section):
    assert row(report_of(ran[section]), cpu=1)["nmi_percent"] > 10
    assert re.search(r"warning: NMIs .*% of CPU 1;", words_of(ran[section].stderr))


def test_few_nmis_are_not_warned_of(ran):
    assert max(column(report_of(ran["traced"])["cpus"], "nmi_percent")) < 10
    assert "warning" not in ran["traced"].stderr


def test_self_cost_counts_the_handler_program(ran):
    overhead = report_of(ran["self cost"])["overhead"]
    handler = [each for each in overhead["programs"] if "nmi" in each["name"] and each["runs"]]
    assert column(handler, "runs") == [2 * sum(SENT)]
    assert overhead["bpf_ns"] == sum(column(overhead["programs"], "time_ns")) > 0
    assert report_of(ran["nmi 2"])["overhead"]["bpf_ns"] is None
    assert ran["statistics"].stdout == "0\n"


def test_side_band_cost_needs_another_perf_user(ran):
    alone, watched = report_of(ran["unwatched"])["total"], report_of(ran["watched"])["total"]
    assert (alone["side_band_count"], alone["side_band_ns"]) == (0, 0)
    # Each makes a fork, a comm and an exit record at the least.
    assert watched["side_band_count"] >= 3 * 20
    assert watched["side_band_ns"] > 0 and watched["profiling_percent"] > 0


def test_handlers_stay_distinct_with_hidden_symbols(ran):
    rows = report_of(ran["hidden"])["rows"]
    assert column(rows, "calls") == [sum(SENT)] * 2
    assert len(set(column(rows, "handler"))) == 2
    assert "ffffffff" not in ran["hidden"].stdout
