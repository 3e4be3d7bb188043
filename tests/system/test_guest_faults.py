"""Settings and events of the whole machine, which a test may not inflict on its host."""

import shutil
from datetime import datetime

import pytest
from pytest import approx

from harness.guest import X86_6_1, Guest
from harness.guest_results import column, heaviest, report_of, reports_of, words_of
from harness.output import json_lines, only, row
from harness.paths import REPO
from harness.process import run

pytestmark = pytest.mark.guest

RATE_LIMIT = "sysctl -q -w kernel.perf_event_max_sample_rate"
# busybox has a setpriv of its own, which cannot change the user.
LEAST_PRIVILEGED = (
    "./setpriv --reuid=1000 --regid=1000 --clear-groups "
    "--inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon ./corebusy -d 0.05 --format json"
)
IN_CGROUPS = """
    join_spinner 1
    mkdir -p /sys/fs/cgroup/outer/inner
    echo $spinner >/sys/fs/cgroup/outer/inner/cgroup.procs
    corebusy stat -d 0.3 --by cgroup --format json
    corebusy stat -d 0.3 --by comm -G /outer --format json
"""

SECTIONS = {
    # The module times its algorithms as it loads, so its symbols are newer than the run.
    "module": "corebusy profile -F 499 --format json -o - -- insmod /modules/raid6_pq.ko",
    "pid reuse": """
        cp workload first && cp workload second
        start_corebusy stat -d 1h --by process --format json -o reuse.json
        for program in first second first; do
            echo 4999 >/proc/sys/kernel/ns_last_pid
            ./$program spin seconds=0.15
        done
        stop_corebusy
        cat reuse.json
    """,
    "cgroup v2": IN_CGROUPS,
    "cgroup v1": """
        rmdir /sys/fs/cgroup/outer/inner /sys/fs/cgroup/outer || true
        umount /sys/fs/cgroup
        mount -t cgroup -o cpu,cpuacct cgroup /sys/fs/cgroup
    """
    + IN_CGROUPS,
    "paranoid 3": f"sysctl -q -w kernel.perf_event_paranoid=3; {LEAST_PRIVILEGED}",
    "paranoid 2": f"sysctl -q -w kernel.perf_event_paranoid=2; {LEAST_PRIVILEGED}",
    "stepped clock": """
        join_spinner 1
        start_corebusy stat -I 0.3 -n 4 --format json
        date -s @$(($(date +%s) - 86400)) >/dev/null
        wait $corebusy
    """,
    "limit lowered": f"""
        join_spinner 1
        start_corebusy profile -F 999 -C 1 -I 1h --format json
        {RATE_LIMIT}=100
        end_interval
        sleep 0.6
        stop_corebusy
    """,
    "low limit": "join_spinner 1; corebusy profile -F 999 -C 1 -d 0.6 --format json",
    "hidden symbols": f"""
        {RATE_LIMIT}=10000
        sysctl -q -w kernel.kptr_restrict=2
        corebusy profile -F 499 --format json -o - -- dd if=/dev/urandom of=/dev/null bs=1M count=20
    """,
    # The kernel's test mode goes through all of a suspend, and waits where the firmware would.
    "suspend": """
        echo core >/sys/power/pm_test
        join_spinner 0
        start_corebusy stat -I 1h --format json
        echo mem >/sys/power/state
        end_interval
        sleep 0.3
        stop_corebusy
    """,
}


@pytest.fixture(scope="module")
def ran():
    return X86_6_1.run(
        SECTIONS,
        append="suspend.pm_test_delay=2",
        modules=["raid6_pq"],
        files=[shutil.which("setpriv")],
    )


def test_module_loaded_during_the_run_has_its_symbols(ran):
    rows = [each for each in report_of(ran["module"])["rows"] if "gen_syndrome" in each["symbol"]]
    assert set(column(rows, "dso")) == {"[raid6_pq]"}


def test_reused_pid_gets_a_row_for_each_process(ran):
    *spins, report = json_lines(ran["pid reuse"].expect().stdout)
    assert column(spins, "pid") == [5000] * 3
    rows = [each for each in report["rows"] if each["pid"] == 5000]
    assert sorted(column(rows, "comm")) == ["first", "first", "second"]
    # A process still has to exit after it has read its own clock.
    expected = sum(column(spins, "cpu_s"))
    assert 0.98 * expected < sum(column(rows, "cpu_time_s")) < expected + 0.1


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_cgroups_of_a_single_hierarchy(ran, version):
    by_cgroup, filtered = reports_of(ran[f"cgroup {version}"])
    assert by_cgroup["sources"]["cgroup"].startswith(version)
    assert row(by_cgroup, cgroup="/outer/inner")["cpu_percent"] > 60
    assert only(filtered["rows"])["comm"] == "workload"
    assert filtered["total"]["cpu_percent"] > 60


def test_two_capabilities_suffice_unless_the_kernel_is_paranoid(ran):
    assert report_of(ran["paranoid 2"])["total"]["cpu_percent"] is not None
    message = only(ran["paranoid 3"].expect(1).stderr.splitlines())
    assert "perf_event_paranoid" in message


def test_stepped_clock_moves_only_the_timestamps(ran):
    reports = reports_of(ran["stepped clock"])
    assert len(reports) == 4 and 1.19 < reports[-1]["elapsed_s"] < 3
    assert sum(column(reports, "duration_s")) == approx(reports[-1]["elapsed_s"], abs=1e-6)
    for report in reports:
        assert row(report, cpu=1)["cpu_percent"] == approx(100, abs=2)
        assert not report["total"]["partial"]
    earlier = datetime.fromisoformat(report_of(ran["paranoid 2"])["time"])
    stepped_s = (datetime.fromisoformat(reports[-1]["time"]) - earlier).total_seconds()
    assert stepped_s == approx(-86400, abs=60)


def test_low_sample_rate_limit_is_obeyed_and_named(ran):
    report = report_of(ran["low limit"])
    assert report["sampling"]["rate_hz"] == 100
    assert "perf_event_max_sample_rate" in words_of(ran["low limit"].stderr)


@pytest.mark.parametrize("section", ["low limit", "limit lowered"])
def test_spinner_reads_busy_under_a_low_limit(ran, section):
    report = reports_of(ran[section])[-1]
    hot = heaviest(report)
    assert hot["symbol"] == "hot" and hot["cpu_percent"] == approx(100, abs=2)
    assert report["total"]["cpu_time_s"] == approx(report["duration_s"], rel=0.15)


def test_hidden_kernel_symbols_leave_one_row_and_one_warning(ran):
    result = ran["hidden symbols"]
    kernel = heaviest(report_of(result))
    assert kernel["symbol"] == "[kernel]" and kernel["overhead_percent"] > 50
    assert result.stderr.count("kptr_restrict") == 1 and "ffffffff" not in result.stdout


def test_suspend_spoils_only_its_own_interval(ran):
    across, after = reports_of(ran["suspend"])
    assert column(across["rows"], "partial") == [True, True]
    assert column(across["rows"], "cpu_percent") == [None, None]
    assert column(after["rows"], "partial") == [False, False]
    assert row(after, cpu=0)["cpu_percent"] == approx(100, abs=2)


def test_profiling_cost_where_the_compiler_renamed_a_hooked_function():
    sections = {
        "symbols": "grep perf_iterate_sb /proc/kallsyms",
        "cost": """
            when_ready workload side-band seconds=600 ready=3
            start_corebusy nmi --profiling-cost --format json
            workload execs count=5 >/dev/null
            stop_corebusy
        """,
    }
    fetched = run(REPO / "scripts/guest-kernel", "6.18", "x86_64", status=None, timeout=None)
    if "apt has no kernel" in fetched.stderr:
        pytest.skip("Debian's backports no longer offer Linux 6.18")
    ran = Guest("6.18", "x86_64").run(sections)
    assert "perf_iterate_sb." in ran["symbols"].expect().stdout
    total = report_of(ran["cost"])["total"]
    assert total["multiplexing_count"] == 0 and total["side_band_count"] >= 3 * 5
