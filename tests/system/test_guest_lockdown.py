"""Kernel lockdown, which Secure Boot turns on. It can be tightened in a running kernel."""

import pytest
from pytest import approx

from harness.guest import X86_GUESTS
from harness.guest_results import column, heaviest, report_of
from harness.output import row

pytestmark = pytest.mark.guest

MODES = ["integrity", "confidentiality"]
RUNS = {
    "stat": "stat -d 0.2",
    "process": "stat -d 0.3 --by process",
    "cgroup": "stat -d 0.3 --by cgroup",
    "profile": "profile -g -d 0.4 -C 1 -F 499",
    "check": "check",
}


def sections_for(mode):
    sections = {
        "mode": f"""
            grep -qF '[{mode}]' /sys/kernel/security/lockdown ||
                echo {mode} >/sys/kernel/security/lockdown
            cat /sys/kernel/security/lockdown
        """,
        "nmi": "start_corebusy nmi --profiling-cost --format json; vm-nmi 3; stop_corebusy",
        "namespace": "unshare -pf --mount-proc corebusy stat -d 0.05 --by process --format json",
    }
    for name, args in RUNS.items():
        # On the sampled CPU, the slow loader could outweigh the spinner.
        aside = "taskset -c 0" if name == "profile" else ""
        sections[name] = f"join_spinner 1; {aside} corebusy {args} --format json"
    return {(mode, name): script for name, script in sections.items()}


@pytest.fixture(scope="module", params=X86_GUESTS, ids=str)
def ran(request):
    sections = sections_for("integrity") | sections_for("confidentiality")
    results = request.param.run(sections, append="lockdown=integrity")
    for mode in MODES:
        assert f"[{mode}]" in results[mode, "mode"].expect().stdout
    return results


@pytest.mark.parametrize("mode", MODES)
def test_cpus_and_nmis_are_measured(ran, mode):
    assert row(report_of(ran[mode, "stat"]), cpu=1)["cpu_percent"] == approx(100, abs=2)
    assert column(report_of(ran[mode, "nmi"])["cpus"], "nmi_count") == [3, 0]


@pytest.mark.parametrize("mode", MODES)
def test_tasks_and_code_are_measured(ran, mode):
    assert row(report_of(ran[mode, "process"]), comm="workload")["cpu_percent"] > 50
    assert row(report_of(ran[mode, "cgroup"]), cgroup="/")["cpu_percent"] > 50
    assert heaviest(report_of(ran[mode, "profile"]))["symbol"] == "hot"


def test_integrity_takes_nothing_away(ran):
    assert "lockdown" not in ran["integrity", "check"].expect().stdout
    assert row(report_of(ran["integrity", "namespace"]), pid=1)["comm"] == "corebusy"


def test_confidentiality_is_named_as_the_cause(ran):
    assert "lockdown" in ran["confidentiality", "check"].expect().stdout
    message = ran["confidentiality", "namespace"].expect(1).stderr
    assert "lockdown" in message and "sudo" not in message
