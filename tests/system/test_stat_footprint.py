"""What a run does to the machine, and what it leaves alone."""

import re
import time

import pytest

from harness.figures import csv_rows
from harness.machine import CPUS, descriptor_fields, interrupts, resident_bytes
from harness.noise import attempts, noisy
from harness.workloads import WORK_CPU

MEGABYTE = 1 << 20


def traced_calls(corebusy, tmp_path, calls, *args):
    log = tmp_path / "strace"
    corebusy.run(*args, prefix=["strace", "-f", "-o", log, "-e", f"trace={calls}"])
    return log.read_text()


@pytest.mark.parametrize("options, hooked", [([], False), (["--by=process"], True)])
def test_context_switches_are_hooked_only_for_tasks(corebusy, options, hooked):
    tracepoints = descriptor_fields(corebusy.start("-d", 30, *options).pid, "tp_name")
    assert "cpu_idle" in tracepoints
    assert ("sched_switch" in tracepoints) == hooked


def test_whole_machine_around_a_command_does_not_hook_switches(corebusy):
    stat = corebusy.start("-a", "--", "sleep", 30)
    assert "sched_switch" not in descriptor_fields(stat.pid, "tp_name")


def test_corebusy_sleeps_between_window_edges(corebusy):
    stat = corebusy.start("-d", 30)

    def switches():
        with open(f"/proc/{stat.pid}/status") as status:
            return re.search(r"^voluntary_ctxt_switches:.*", status.read(), re.MULTILINE)[0]

    time.sleep(0.1)
    before = switches()
    time.sleep(1.1)
    assert switches() == before


@attempts(6)
def test_idle_cpu_is_not_woken(corebusy):
    # Other wake-ups only add, so the quietest slice shows what is periodic.
    def fewest_interrupts():
        counts = []
        for _ in range(5):
            before = interrupts(WORK_CPU)
            time.sleep(0.1)
            counts.append(interrupts(WORK_CPU) - before)
        return min(counts)

    alone = fewest_interrupts()
    with corebusy.start("-d", 30, cpu=CPUS[0]):
        watched = fewest_interrupts()
    with noisy():
        assert watched <= alone + 3


@pytest.mark.parametrize("by", ["cpu", "process"])
def test_events_are_opened_on_the_chosen_cpu_only(corebusy, tmp_path, by):
    log = traced_calls(corebusy, tmp_path, "perf_event_open", "-C", WORK_CPU, "-d", "10ms", "--by", by)
    assert set(re.findall(r"}, -?\d+, (-?\d+), ", log)) == {str(WORK_CPU)}


def test_default_view_sets_no_sampling_timer(corebusy, tmp_path):
    log = traced_calls(corebusy, tmp_path, "perf_event_open", "-d", "10ms")
    assert set(re.findall(r"sample_(?:period|freq)=(\d+)", log)) == {"0"}


@pytest.mark.parametrize("args", [["-d", "10ms"], ["-d", "10ms", "--by=cgroup", "--self-cost"], ["check"]],
                         ids=["default", "cgroup", "check"])
def test_nothing_is_written_or_mounted(corebusy, tmp_path, args):
    log = traced_calls(corebusy, tmp_path, "%file", *args)
    assert "/sys/devices/system/cpu" in log
    assert re.findall(r".*(?:O_WRONLY|O_RDWR|O_CREAT| mount\(| mkdir).*", log) == []


def test_default_view_reads_no_symbols_or_types_and_stays_small(corebusy, tmp_path):
    log = traced_calls(corebusy, tmp_path, "%file", "-d", "10ms")
    assert not re.findall(r"open.*(?:kallsyms|btf/vmlinux|/tracing)", log)
    stat = corebusy.start("-d", 30)
    maps = sum(map(int, descriptor_fields(stat.pid, "memlock")))
    print(f"{maps=} {resident_bytes(stat.pid)=}")
    assert 0 < maps < MEGABYTE + len(CPUS) * 16384
    assert resident_bytes(stat.pid) < 8 * MEGABYTE  # symbols or types would take more


@pytest.mark.sanitize
def test_bpf_time_is_measured_only_on_request(corebusy):
    assert corebusy.report("-d", "20ms")["overhead"]["bpf_ns"] is None
    overhead = corebusy.report("-d", "20ms", "--self-cost")["overhead"]
    assert overhead["bpf_ns"] == sum(each["time_ns"] for each in overhead["programs"]) > 0


@pytest.mark.sanitize
@pytest.mark.parametrize("args", ["stat", "stat -x,", "stat --format=csv --columns=freq_mhz",
                                  "profile --format=folded", "profile --format=svg"])
def test_bpf_time_is_shown_in_every_format(corebusy, args):
    result = corebusy.run(*args.split(), "-d20ms", "--self-cost")
    assert len(re.findall(r"Own cost: .* plus [\d.]+ .s in BPF", result.stdout + result.stderr)) == 1


@pytest.mark.sanitize
def test_csv_has_the_own_cost(corebusy):
    line = csv_rows(corebusy.run("-d20ms", "--self-cost", "--format=csv").stdout)[0]
    assert int(line["self_cpu_ns"]) > 0 and int(line["bpf_ns"]) > 0


def test_default_view_hooks_nothing_on_the_path_of_a_packet(corebusy):
    assert not {"softirq_entry", "sched_switch"} & set(descriptor_fields(corebusy.start("-d", 30).pid, "tp_name"))


def test_views_per_cgroup_do_not_keep_the_kernels_types(corebusy):
    stat = corebusy.start("-d", 30, "--by=cgroup")
    with open(f"/proc/{stat.pid}/status") as status:
        assert int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) * 1024 < 8 * MEGABYTE
