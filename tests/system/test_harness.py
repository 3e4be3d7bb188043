"""The other tests trust the workloads' measurements and the harness, so check those first."""

from pathlib import Path

import pytest
from pytest import approx

from harness.guest import ALL_GUESTS
from harness.noise import Spoiled, attempts, noisy
from harness.output import json_lines, only, row
from harness.paths import WORKLOADS
from harness.process import run
from harness.profiles import heaviest
from harness.workloads import WORK_CPU


@pytest.mark.parametrize("text", ["[NaN]\n", "[1e999]\n", '{"a":1,"a":2}\n', "{}", '"\udcff"\n'])
def test_bad_json_is_refused(text):
    with pytest.raises((AssertionError, ValueError)):
        json_lines(text)


def test_noisy_measurement_is_retried_until_it_holds_or_the_attempts_are_spent():
    @attempts(3)
    def measure(readings):
        with noisy():
            assert readings.pop(0) == 1

    measure(readings := [0, 0, 1, 9])
    assert readings == [9]
    with pytest.raises(Spoiled):
        measure(readings := [0, 0, 0, 1])
    assert readings == [1]


@pytest.mark.parametrize("check", [
    lambda: run("sh", "-c", "exit 99"),
    lambda: run("sh", "-c", "kill -KILL $$"),
    lambda: only([1, 2]),
    lambda: row({"rows": []}, comm="gone"),
    lambda: heaviest({"rows": []}),
    lambda: json_lines("{"),
], ids=["sanitizer", "killed", "only", "row", "symbol", "torn"])
def test_checks_of_the_harness_are_never_retried_even_in_a_noisy_block(check):
    tries = []

    @attempts(3)
    def measure():
        tries.append(1)
        with noisy():
            assert check()

    with pytest.raises(AssertionError) as failure:
        measure()
    assert len(tries) == 1 and failure.type is not Spoiled


def test_assertion_outside_a_noisy_block_is_never_retried():
    names = ["wrong", "right"]

    @attempts(3)
    def measure():
        assert names.pop(0) == "right"

    with pytest.raises(AssertionError):
        measure()
    assert names == ["right"]


@pytest.mark.parametrize("percent", [10, 50])
def test_spinner_keeps_its_duty(workloads, percent):
    spin = workloads.run("spin", percent=percent, seconds=0.4, locked=1, cpu=WORK_CPU)
    assert spin["wall_s"] == approx(0.4, abs=0.05)
    # Other load can only take time away from it.
    assert percent / 3 < 100 * spin["cpu_s"] / spin["wall_s"] < percent + 3


def test_counts_are_exact(workloads):
    assert workloads.run("faults", count=5000)["faults"] == 5000
    assert workloads.run("ping-pong", count=2000, cpu=WORK_CPU)["switches"] == approx(4000, rel=0.1)


def test_tasks_use_the_cpu_time_asked_for(workloads):
    assert 0.08 <= workloads.run("threads", count=4, each=0.02)["cpu_s"] < 0.12
    assert 0.1 <= workloads.run("children", count=20, each=0.005)["children_cpu_s"] < 0.15


def test_chain_reads_a_possible_clock(workloads):
    assert 400 < workloads.run("chain", seconds=0.1)["mhz"] < 7000


def test_jit_names_its_code(workloads):
    jit = workloads.run("jit", seconds=0.02, delay=0.01, name="a b")
    address, _, name = Path(f"/tmp/perf-{jit['pid']}.map").read_text().split(" ", 2)
    assert (int(address, 16), name) == (jit["address"], "a b\n")


def test_side_band_watcher_sees_execs(workloads):
    watcher = workloads.start("side-band", seconds=0.3)
    workloads.run("execs", count=20)
    assert watcher.wait().measured["record_bytes"] > 20 * 100


def test_plugins_run_in_turn():
    plugins = [WORKLOADS / "plugin_alpha.so", WORKLOADS / "plugin_beta.so"]
    assert run(WORKLOADS / "plugin_host", 0.02, *plugins).measured["wall_s"] >= 0.04


@pytest.mark.parametrize("v1", [None, "cpuacct"])
def test_cgroup_holds_a_workload_and_goes_away(cgroups, workloads, v1):
    cgroup = cgroups.make("a/b", v1=v1)
    spin = workloads.run("spin", seconds=0.2, cgroup=cgroup)
    assert cgroup.cpu_seconds() == approx(spin["cpu_s"], abs=0.02)
    sleepers = workloads.start("sleepers", count=3, seconds=60, cgroup=cgroup)
    assert len((cgroup.path / "cgroup.procs").read_text().split()) == 4
    cgroup.remove()
    assert sleepers.wait().status == -9 and not cgroup.path.exists()


@pytest.mark.guest
@pytest.mark.parametrize("guest", ALL_GUESTS, ids=str)
def test_guest_keeps_sections_apart(guest):
    sections = {
        "kernel": "uname -r",
        "failure": "printf out; echo err >&2; sh -c 'exit 7'; echo unreachable",
        "faults": "workload faults count=100",
        "jit": "workload jit seconds=0.05 delay=0",
        "leaves a process": "when_ready workload spin seconds=60 ready=3",
        "finds none": "sleep 0.2; pidof workload",
    }
    is_x86 = guest.arch == "x86_64"
    if is_x86:
        sections["nmis"] = "insmod /modules/mce-inject.ko; vm-nmi 2; vm-nmi 5 1; nmi_counts"
    results = guest.run(sections, modules=["mce-inject"] if is_x86 else [])

    assert results["kernel"].stdout.startswith(guest.kernel + ".")
    failure = results["failure"]
    assert (failure.status, failure.stdout, failure.stderr) == (7, "out", "err\n")
    assert results["faults"].measured["faults"] == 100
    assert results["jit"].measured["wall_s"] >= 0.05
    results["leaves a process"].expect(0)
    results["finds none"].expect(1)
    if is_x86:
        assert results["nmis"].measured == [2, 5]
