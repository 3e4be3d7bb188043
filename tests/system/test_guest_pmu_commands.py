"""Every command against the simulated PMU's truth: as Intel, AMD, hybrid and a VM without APERF."""

import re

import pytest
from pytest import approx

from harness.figures import count
from harness.guest import X86_6_1
from harness.guest_pmu import AMD, HYBRID, INTEL, TSC_MHZ, VM
from harness.guest_results import column, metrics_of
from harness.guest_truth import Observed, assert_true, clock, combined, share, sources_of
from harness.output import only, row

pytestmark = pytest.mark.guest

# Linux 5.10 needs /proc/kallsyms for names. To read it takes seconds here, and starves other CPUs.
VM = VM.but(guest=X86_6_1)
MACHINES = [INTEL, AMD, HYBRID, VM]

# Three tasks with a clock and a cgroup each, two of which share a CPU; and NMIs for both CPUs.
TASK_MHZ = {"fast": 3600, "middle": 2200, "slow": 1200}
SET_UP = """
    for name in fast middle slow; do cp load $name; mkdir /sys/fs/cgroup/$name; done
    cat >tasks.sh <<'END'
    task() (
        name=$1 mhz=$2 cpu=$3
        shift 3
        echo $mhz >/sys/module/simpmu/parameters/task_mhz
        echo 0 >/sys/fs/cgroup/$name/cgroup.procs
        exec taskset -c $cpu ./$name run 2 "$@" >$name.json
    )
    task fast 3600 0 a:0:10000 s:0:70000 & first=$!
    task middle 2200 1 a:0:15000 s:0:155000 & second=$!
    task slow 1200 1 b:0:20000 s:0:80000 & third=$!
    vm-nmi 1 0
    vm-nmi 2 1
    wait $first $second $third
    END
"""
CLOCKS = "pmu mhz=3400,1600"
TASK_KEYS = ["process", "thread", "comm", "cgroup"]
TWO_CLOCKS = "taskset -c 1 load run 0.6 a:3000:100000 b:1500:100000"


def under_tasks(args):
    return f"{CLOCKS}; measure '. ./tasks.sh' {args} --format json; cat fast.json middle.json slow.json"


SECTIONS = {
    "set up": SET_UP,
    "cpu": under_tasks("stat -I 0.5 --summary"),
    **{key: under_tasks(f"stat -d 1h --by {key}") for key in TASK_KEYS},
    "wrapped": "at 1700 corebusy stat --format json -o - -- load run 1 a:0:10000 s:0:30000",
    # So few samples that none falls between the start of the run and the first mark.
    "record": under_tasks("record --by process --view stat -F 1 -o tasks.data"),
    **{f"report {key}": f"corebusy report tasks.data --view stat --by {key} --format json"
       for key in ["cpu", "core", "socket", "node", "type", "process"]},
    "nmi": f"""
        measure 'corebusy profile -C 1 -o /dev/null -- {TWO_CLOCKS}; vm-nmi 3 1' \\
            nmi --profiling-cost --format json
    """,
    "profile": f"pmu mhz=3000,3000; measure '{TWO_CLOCKS}' profile -g -C 1 --format json",
    "record samples": f"truth corebusy record --samples -o samples.data -- {TWO_CLOCKS}",
    "report samples": "corebusy report samples.data --format json",
    "dump": "corebusy report samples.data -D --format json",
    "top": f"{CLOCKS}; start_top; truth . ./tasks.sh >truth.json; refresh_top; echo; cat truth.json",
    "serve": CLOCKS + """
        start_corebusy serve
        # The client starts first, so that little happens between the mark and the scrape.
        { mark; . ./tasks.sh; mark; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n'; sleep 0.5; } |
            nc 127.0.0.1 9847
        show_truth
        stop_corebusy
    """,
    "check": "corebusy check --format json",
    # The self-test times additions, of which the emulator does 250 million a second.
    "self test": "pmu mhz=250,250; corebusy check --self-test --format json",
    "self test of a wrong clock": "pmu mhz=300,300; corebusy check --self-test --format json",
}


@pytest.fixture(scope="module", params=MACHINES, ids=str)
def machine(request):
    return request.param


@pytest.fixture(scope="module")
def ran(machine):
    results = machine.run(SECTIONS)
    results["set up"].expect()
    return results


@pytest.fixture
def best_sources(machine):
    return ("cycles", "sched") if machine == VM else ("aperf", "mperf")


def test_truth_agrees_with_what_the_tasks_did(ran):
    seen = Observed(ran["cpu"])
    _, middle, slow = seen.loads
    cpu_s = middle["cpu_s"] + slow["cpu_s"]
    mhz = (middle["cpu_s"] * TASK_MHZ["middle"] + slow["cpu_s"] * TASK_MHZ["slow"]) / cpu_s
    assert seen.truth[1]["freq_mhz"] == approx(mhz, rel=0.02)
    # The CPU also sends itself the NMIs, and serves interrupts in idle.
    assert 0 < seen.truth[1]["cpu_time_s"] - cpu_s < 0.15
    assert seen.truth[0]["nmi_count"] >= 1 and seen.truth[1]["nmi_count"] >= 2


def test_cpus(ran, best_sources):
    seen = Observed(ran["cpu"])
    *intervals, summary = seen.reports
    assert len(intervals) == 5 and {sources_of(each) for each in seen.reports} == {best_sources}
    seen.assert_cpus_are_true(summary)
    assert_true(summary["total"], combined(seen.truth))
    for each, truth in zip(summary["rows"], seen.truth, strict=True):
        assert each["core_busy_percent"] == clock(100 * truth["freq_mhz"] / TSC_MHZ)
        assert each["avg_mhz"] == clock(each["freq_mhz"] * each["cpu_percent"] / 100)


def test_default_events(ran):
    seen = Observed(ran["cpu"])
    summary = seen.reports[-1]
    cycles = sum(column(seen.truth, "cycles"))
    assert count(summary, "cycles") == approx(cycles, rel=0.02)
    assert count(summary, "instructions") == approx(2 * cycles, rel=0.02)
    assert summary["total"]["insn_per_cycle"] == approx(2, rel=0.01)


def assert_tasks_are_true(seen, report, key):
    for (name, mhz), load in zip(TASK_MHZ.items(), seen.loads, strict=True):
        keys = {"comm": {"comm": name}, "cgroup": {"cgroup": f"/{name}"}}.get(key, {"pid": load["pid"]})
        task = row(report, **keys)
        assert task["freq_mhz"] == clock(mhz), name
        assert task["core_busy_percent"] == clock(100 * mhz / TSC_MHZ), name
        assert task["cpu_percent"] == share(100 * load["cpu_s"] / report["duration_s"]), name
    whole = combined(seen.truth)
    # In these views 100% is one CPU, so each CPU's point counts.
    assert report["total"]["cpu_percent"] / len(seen.truth) == share(whole["cpu_percent"])
    assert report["total"]["freq_mhz"] == clock(whole["freq_mhz"])
    assert report["total"]["nmi_count"] == whole["nmi_count"]
    # Linux 7 skips a hook while a task that was preempted is inside it, as when these all exec.
    assert report["lost"]["reads"] <= len(TASK_MHZ) and report["lost"]["keys"] == 0


@pytest.mark.parametrize("key", TASK_KEYS)
def test_tasks(ran, key, best_sources):
    seen = Observed(ran[key])
    assert_tasks_are_true(seen, seen.report, key)
    assert seen.report["sources"]["freq_mhz"] == best_sources[0]


def test_wrapped_command(ran):
    seen = Observed(ran["wrapped"])
    total, cpu_s = seen.report["total"], only(seen.loads)["cpu_s"]
    assert total["freq_mhz"] == clock(1700)
    assert total["cpu_time_s"] == approx(cpu_s, abs=0.01 * seen.report["duration_s"])
    assert count(seen.report, "cycles") == approx(1700e6 * total["cpu_time_s"], rel=0.01)


def test_recording_has_the_cpus_and_the_tasks(ran):
    seen = Observed(ran["record"])
    assert_tasks_are_true(seen, seen.report, "process")
    assert Observed(ran["report process"]).report["rows"] == seen.report["rows"]
    seen.assert_cpus_are_true(Observed(ran["report cpu"]).report, lost_reads=seen.report["lost"]["reads"])


@pytest.mark.parametrize("key", ["core", "socket", "node", "type"])
def test_topology_rows(ran, machine, key):
    truth = Observed(ran["record"]).truth
    report = Observed(ran[f"report {key}"]).report
    if key == "core":
        expected = {0: truth[0], 1: truth[1]}
    elif key == "type":
        of_hybrid = {"core": truth[0], "atom": truth[1]}
        expected = of_hybrid if machine == HYBRID else {"cpu": combined(truth)}
    else:
        expected = {0: combined(truth)}
    assert set(column(report["rows"], key)) == set(expected)
    for place, figures in expected.items():
        assert_true(row(report, **{key: place}), figures)


def test_nmis_of_a_profiler(ran, machine):
    seen = Observed(ran["nmi"])
    assert seen.truth[1]["claimed_nmis"] > 300
    for cpu, truth in zip(seen.report["cpus"], seen.truth, strict=True):
        assert cpu["nmi_count"] == cpu["proc_nmi_count"] == truth["nmi_count"]
        assert cpu["unclaimed"] == truth["nmi_count"] - truth["claimed_nmis"]
    nmis = seen.truth[1]["nmi_count"]
    handler = row(seen.report, cpu=1, handler="perf_event_nmi_handler")
    assert handler["calls"] == nmis and seen.report["total"]["unclaimed"] == 3
    if machine == AMD:
        assert row(seen.report, cpu=1, handler="perf_ibs_nmi_handler [simpmu]")["calls"] == nmis


def test_only_claimed_calls_count_as_samples(ran):
    seen = Observed(ran["nmi"])
    assert column(seen.report["cpus"], "sampling_count") == column(seen.truth, "claimed_nmis")


def assert_symbols_have_their_clocks(report, truth):
    assert report["sampling"]["event"] == "cycles"
    # An emulated CPU misses overflows while another one has its turn. The truth has only whole
    # periods between its marks, and so can lack one at either end of the run.
    assert report["lost"]["skipped"] <= sum(column(truth, "missed_overflows")) + 2
    assert not any(count for kind, count in report["lost"].items() if kind != "skipped")
    for symbol, mhz in [("func_a", 3000), ("func_b", 1500)]:
        assert row(report, symbol=symbol)["freq_mhz"] == clock(mhz)
        assert row(report, symbol=symbol)["core_busy_percent"] == clock(100 * mhz / TSC_MHZ)


def test_profile(ran):
    seen = Observed(ran["profile"])
    truth = seen.truth[1]
    assert_symbols_have_their_clocks(seen.report, seen.truth)
    total = seen.report["total"]
    assert total["freq_mhz"] == clock(truth["freq_mhz"])
    assert 100 * total["cpu_time_s"] / truth["duration_s"] == share(truth["cpu_percent"])
    # The marks interrupt the CPU while it is sampled, which can bring one NMI outside them.
    assert only(seen.report["cpus"])["nmi_count"] - truth["nmi_count"] in (0, 1)
    frames = row(seen.report, symbol="func_b")["stacks"][0]["frames"]
    assert {"func_b", "caller_b", "main"} <= set(frames)


def test_recorded_samples(ran):
    report = Observed(ran["report samples"]).report
    assert_symbols_have_their_clocks(report, Observed(ran["record samples"]).truth)
    dumped = [each for part in Observed(ran["dump"]).reports for each in part["rows"]]
    assert len(dumped) == report["total"]["samples"] > 300


def test_top(ran):
    seen = Observed(ran["top"])
    for truth in seen.truth:
        line = re.search(rf"^ *{truth['cpu']} +~?([\d,]+) +([\d.]+) ", seen.text, re.M)
        assert line, seen.text
        assert float(line[1].replace(",", "")) == clock(truth["freq_mhz"])
        assert float(line[2]) == share(truth["cpu_percent"])


def test_serve(ran, best_sources):
    metrics = metrics_of(ran["serve"])
    for truth in Observed(ran["serve"]).truth:
        cycles, clocked, busy, observed, nmis = (
            metrics[f'corebusy_cpu_{name}_total{{cpu="{truth["cpu"]}"}}']
            for name in ["cycles", "clocked_seconds", "busy_seconds", "observed_seconds", "nmis"]
        )
        figures = {"freq_mhz": cycles / clocked / 1e6, "cpu_percent": 100 * busy / observed}
        assert_true(figures | {"nmi_count": nmis}, truth)
    for figure, source in zip(["freq_mhz", "cpu_percent"], best_sources):
        assert metrics[f'corebusy_source_info{{figure="{figure}",source="{source}"}}'] == 1


def test_check(ran, best_sources):
    report = Observed(ran["check"]).report
    assert sources_of(report) == best_sources
    for subject in ["freq_mhz", "cpu_percent", "nmi", "profile", "processes", "cgroups", "why", "cycles"]:
        assert row(report, subject=subject)["status"] == "available", subject


def test_self_test_passes_each_source_that_the_machine_has(ran, machine):
    findings = Observed(ran["self test"]).report["rows"]
    expected = {"cycles-time", "sched"}
    expected |= set() if machine == VM else {"aperf", "mperf"}
    expected |= set() if machine == AMD else {"cycles", "ref-cycles"}
    for cpu in [0, 1] if machine == HYBRID else [1]:
        own = [each for each in findings if each["subject"].startswith(f"CPU {cpu} ")]
        passed = [each for each in own if each["status"] == "passed"]
        assert expected <= set(column(passed, "source"))
    sampler = [each for each in findings if "sampler" in each["subject"]]
    assert set(column(sampler, "status")) == {"passed"}


def test_self_test_fails_counters_that_run_fast(ran, best_sources):
    findings = ran["self test of a wrong clock"].expect(1).report["rows"]
    failed = [each for each in findings if each["status"] == "failed"]
    assert best_sources[0] in column(failed, "source")
    assert not any("cpu_percent" in each["subject"] for each in failed)
