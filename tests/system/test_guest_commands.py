"""Every command on every kernel. 6.12 refuses bpf_perf_event_read_value, so it reads differently."""

import re

import pytest
from pytest import approx

from harness.figures import rows
from harness.guest import ARM64, EVERY_X86_GUEST
from harness.guest_results import column, heaviest, metrics_of, report_of, reports_of, words_of
from harness.output import json_lines, only, row

pytestmark = pytest.mark.guest
on_x86 = pytest.mark.parametrize("guest", EVERY_X86_GUEST, ids=str, indirect=True)

TASK_KEYS = ["process", "thread", "comm", "cgroup"]
PLACE_KEYS = ["core", "socket", "node", "type"]


def while_spinning(command):
    return f"""
        mkdir -p /sys/fs/cgroup/job
        join_spinner 1
        echo $spinner >/sys/fs/cgroup/job/cgroup.procs
        {command}
    """


def measure(args):
    return while_spinning(f"corebusy {args} --format json")


SECTIONS = {
    "table": while_spinning("corebusy -d 0.2"),
    "cpu": "start_spinner 1; taskset -c 0 corebusy -I 0.2 -n 2 --summary --format json",
    **{key: measure(f"stat -d 0.1 --by {key}") for key in PLACE_KEYS},
    **{key: measure(f"stat -d 0.3 --by {key}") for key in TASK_KEYS},
    "wrapped": "corebusy stat -e page-faults --format json -o - -- workload faults count=5000",
    "nmi": "corebusy nmi -d 0.05 --format json",
    "profile": while_spinning("taskset -c 0 corebusy profile -g -C 1 -F 499 -d 0.5 --format json"),
    "kernel profile": "corebusy profile -F 499 --format json -o - -- "
    "dd if=/dev/urandom of=/dev/null bs=1M count=30",
    "cost": "corebusy nmi --profiling-cost -d 0.05 --format json",
    "record": measure("record -g --samples --view profile -F 499 -d 0.5"),
    "record process": measure("record --by process --view stat -F 99 -d 0.3 -o process.data"),
    "report": "corebusy report -g --format json",
    "report process": "corebusy report process.data --view stat --by process --format json",
    "dump": "corebusy report -D --format json",
    "serve": while_spinning("start_corebusy serve; sleep 0.3; scrape; stop_corebusy"),
    "check": "corebusy check --format json",
    "top": while_spinning("start_top --by process; sleep 0.2; refresh_top; kill $top; wait $top"),
}

# With cycles from the TSC and ref-cycles from a clock in nanoseconds, each ratio is known.
FED = "--counter cycles=msr/tsc/ --counter ref-cycles=cpu-clock"
X86_SECTIONS = {
    "tsc": "{ cat /tmp/boot.log; dmesg; } | grep -o 'tsc: .* [0-9.]* MHz' | tail -n 1",
    "fed cpu": measure(f"stat -I 0.1 -n 5 {FED}"),
    "fed aperf": measure("stat -d 0.3 --counter aperf=cpu-clock --counter mperf=msr/tsc/"),
    "fed process": measure(f"stat -I 0.1 -n 5 --by process {FED}"),
    "fed profile": measure(f"profile -I 0.15 -n 5 -F 499 -C 1 {FED}"),
}
_boots = {}


@pytest.fixture(params=[*EVERY_X86_GUEST, ARM64], ids=str)
def guest(request):
    return request.param


@pytest.fixture
def ran(guest):
    """Cached here, as a module's fixture would boot again for the tests that only x86 runs."""
    if guest not in _boots:
        _boots[guest] = None
        _boots[guest] = guest.run(SECTIONS | ({} if guest == ARM64 else X86_SECTIONS))
    return _boots[guest] or pytest.fail("the guest failed in an earlier test")


def test_table_fits_a_terminal_and_leads_with_the_total(ran):
    lines = ran["table"].expect().stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert [line.split()[0] for line in lines[lines.index("") + 1 :][:4]] == ["CPU", "all", "0", "1"]


def test_intervals_show_the_busy_cpu_and_add_up(ran):
    *intervals, summary = reports_of(ran["cpu"])
    for report in intervals:
        assert row(report, cpu=1)["cpu_percent"] == approx(100, abs=2)
        assert row(report, cpu=0)["cpu_percent"] < 90
        assert not any(report["lost"].values())
    totals = column(intervals, "total")
    assert sum(column(totals, "cpu_time_s")) == approx(summary["total"]["cpu_time_s"], abs=1e-5)


@pytest.mark.parametrize("key", PLACE_KEYS)
def test_topology_rows_add_up(ran, key):
    report = report_of(ran[key])
    assert len(report["rows"]) == (2 if key == "core" else 1)
    assert report["total"]["cpu_percent"] >= 45
    assert sum(column(report["rows"], "cpu_time_s")) == approx(
        report["total"]["cpu_time_s"], abs=1e-5
    )


@pytest.mark.parametrize("key", TASK_KEYS)
def test_task_views_charge_the_spinner(ran, key):
    report = report_of(ran[key])
    spinner = row(report, cgroup="/job") if key == "cgroup" else row(report, comm="workload")
    # Kernel threads take their turns on its CPU, and are slow under emulation.
    assert 50 < spinner["cpu_percent"] < 101
    assert not any(report["lost"].values())


def test_wrapped_command_has_its_page_faults(ran):
    workload, report = json_lines(ran["wrapped"].expect().stdout)
    assert only(report["events"])["count"] == approx(workload["process_faults"], rel=0.02)


def test_nmi_tells_none_from_unobservable(ran, guest):
    report = report_of(ran["nmi"])
    assert report["total"]["nmi_count"] == (None if guest == ARM64 else 0)
    assert ("nmi" in report["unavailable"]) == (guest == ARM64)


def test_profile_finds_the_function_and_its_callers(ran):
    hot = heaviest(report_of(ran["profile"]))
    assert (hot["comm"], hot["dso"], hot["symbol"]) == ("workload", "workload", "hot")
    assert hot["cpu_percent"] == approx(100, abs=2)
    assert {"hot", "run_spin", "main"} <= set(hot["stacks"][0]["frames"])


def test_kernel_code_has_names(ran):
    report = report_of(ran["kernel profile"])
    symbols = [each["symbol"] for each in report["rows"] if "kernel" in each["dso"]]
    assert "chacha_permute" in symbols and "[kernel]" not in symbols


def test_profiling_cost_is_measured_or_named_as_unavailable(ran):
    report = report_of(ran["cost"])
    assert (report["total"]["multiplexing_count"] is None) == ("multiplexing" in report["unavailable"])


def test_report_equals_the_live_run(ran):
    live, replayed = report_of(ran["record"]), report_of(ran["report"])
    assert heaviest(live)["symbol"] == "hot"
    for report in (live, replayed):
        for each in report["rows"]:
            each.pop("stacks", None)
    assert (replayed["total"], replayed["rows"]) == (live["total"], live["rows"])
    rows = report_of(ran["report process"])["rows"]
    assert rows == report_of(ran["record process"])["rows"] and "workload" in column(rows, "comm")


def test_dump_has_every_sample(ran):
    dumped = [each for report in reports_of(ran["dump"]) for each in report["rows"]]
    live = report_of(ran["record"])
    assert len(dumped) + live["lost"]["samples"] == live["total"]["samples"] > 0


def test_serve_counts_the_busy_cpu(ran):
    metrics = metrics_of(ran["serve"])
    observed = metrics['corebusy_cpu_observed_seconds_total{cpu="1"}']
    assert observed >= 0.3
    assert metrics['corebusy_cpu_busy_seconds_total{cpu="1"}'] == approx(observed, rel=0.02)


def test_check_lists_what_works(ran, guest):
    report = report_of(ran["check"])
    expected = dict.fromkeys(["bpf", "cpu_percent", "profile", "processes", "cgroups"], True)
    expected |= {"nmi": guest != ARM64, "cycles": guest == ARM64, "freq_mhz": guest == ARM64}
    found = {name: row(report, subject=name)["status"] == "available" for name in expected}
    assert found == expected
    assert "Unknown error" not in ran["check"].stdout


def test_top_draws_the_spinner(ran):
    assert re.search(r"workload .*\d+\.\d", ran["top"].expect().stdout)


@on_x86
def test_clock_probe_is_withheld_under_emulation(ran):
    for name in ["cpu", "process", "profile", "report"]:
        for report in reports_of(ran[name]):
            assert "emulated" in report["unavailable"]["probe"]
            for each in [report["total"], *report["rows"]]:
                assert (each["freq_mhz"], each["core_busy_percent"]) == (None, None)
    assert "emulated" in words_of(ran["table"].stdout) and "~" not in ran["table"].stdout
    assert not any("cycles_total" in series for series in metrics_of(ran["serve"]))


def tsc_mhz(ran):
    return float(ran["tsc"].expect().stdout.split()[-2])


def median_row(reports, **keys):
    """The host can preempt an emulated CPU between its reads of two counters, which spoils an interval.
    The loader, which is slow here, can have an interval to itself."""
    found = [each for report in reports for each in rows(report, **keys)]
    assert len(found) >= 3
    return sorted(found, key=lambda each: each["freq_mhz"])[len(found) // 2]


@on_x86
@pytest.mark.parametrize(
    "view, keys",
    [("cpu", {"cpu": 1}), ("process", {"comm": "workload"}), ("profile", {"symbol": "hot"})],
)
def test_fed_cycles_give_the_known_ratio(ran, view, keys):
    reports = ran[f"fed {view}"].expect().reports
    cycles_per_ref_cycle = tsc_mhz(ran) / 1000
    assert {report["sources"]["freq_mhz"] for report in reports} == {"cycles"}
    busy = median_row(reports, **keys)
    assert busy["freq_mhz"] == approx(cycles_per_ref_cycle * tsc_mhz(ran), rel=0.02)
    assert busy["core_busy_percent"] == approx(100 * cycles_per_ref_cycle, rel=0.02)
    assert all(report["lost"]["reads"] == 0 for report in reports)


@on_x86
def test_fed_aperf_gives_the_known_ratio(ran):
    report = report_of(ran["fed aperf"])
    assert list(report["sources"].values()) == ["aperf", "mperf", "aperf"]
    assert row(report, cpu=1)["freq_mhz"] == approx(1000, rel=0.02)
    assert row(report, cpu=1)["cpu_percent"] == approx(100, abs=2)
