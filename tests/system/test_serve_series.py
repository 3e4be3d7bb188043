"""Which series `serve` exports, and that those of cgroups stay bounded."""

import itertools
import os
import re
import shlex
import time

import pytest
from pytest import approx

from harness.guest import X86_6_12
from harness.machine import heap_bytes
from harness.metrics import Endpoint, Metrics
from harness.noise import least_growth
from harness.paths import REPO
from harness.process import run
from harness.workloads import WORK_CPU

BUSY = "cgroup_busy_seconds_total"


def fresh_scrape(endpoint):
    time.sleep(0.02)  # A reading is shared for 10 ms.
    return endpoint.scrape()


def spin_in_passing_cgroups(workloads, parent, names, seconds):
    """For each name: makes the cgroup, works in it and removes it.

    The shell is in the parent, because the kernel books the slice before a move after the move.
    """
    work = shlex.join(map(str, workloads.argv("spin", seconds=seconds)))
    script = f"""for name; do
        mkdir $name; (echo 0 >$name/cgroup.procs; exec {work}); rmdir $name
    done"""
    return run("sh", "-ec", script, "sh", *names, cwd=parent.path, cgroup=parent)


def assert_documented(metrics):
    manual = (REPO / "docs/prometheus.md").read_text()
    for family in re.findall(r"^# TYPE corebusy_(\w+)", metrics.text, re.MULTILINE):
        assert f"`{family}`" in manual


@pytest.mark.sanitize
def test_default_series_are_per_cpu_and_name_no_task(corebusy, workloads):
    endpoint = Endpoint(corebusy, "-C", WORK_CPU)
    workloads.run("spin", seconds=0.1, cpu=WORK_CPU)
    metrics = fresh_scrape(endpoint)
    metrics.assert_clean()
    assert metrics.labels("cpu_busy_seconds_total", "cpu") == {str(WORK_CPU)}
    figures = metrics.labels("source_info", "figure")
    assert figures == {"freq_mhz", "cpu_percent", "core_busy_percent"}
    labels = {key for _, labels in metrics.samples for key, _ in labels}
    assert labels <= {"cpu", "figure", "source", "kind", "handler", "le"}


@pytest.mark.sanitize
def test_optional_series_are_clean_and_documented(corebusy, workloads):
    events = "page-faults,context-switches,page-faults"
    endpoint = Endpoint(corebusy, "--by", "cgroup", "-e", events, "--self-cost")
    workloads.run("faults", count=20_000, cpu=WORK_CPU)
    workloads.run("spin", seconds=0.1, cpu=WORK_CPU)
    metrics = fresh_scrape(endpoint)
    metrics.assert_clean()
    assert_documented(metrics)
    assert metrics.value("cpu_events_total", cpu=WORK_CPU, event="page-faults") >= 20_000
    assert metrics.total("self_bpf_seconds_total") > 0
    assert not {key for _, labels in metrics.samples for key, _ in labels} & {"pid", "tid", "comm"}


@pytest.mark.sanitize
@pytest.mark.parametrize("key", ["process", "thread", "comm"])
def test_series_by_task_are_refused(corebusy, tmp_path, key):
    result = corebusy.run("serve", "--by", key, "--textfile", tmp_path / "a.prom", status=2)
    assert "cgroup" in result.stderr


@pytest.mark.accounting
def test_cgroup_time_is_the_kernels(corebusy, workloads, cgroups):
    endpoint = Endpoint(corebusy, "--by", "cgroup")
    cgroup = cgroups.make("db.service")
    spin = workloads.run("spin", seconds=1, cpu=WORK_CPU, cgroup=cgroup)
    metrics = fresh_scrape(endpoint)
    # The kernel may leave stolen time out of its own account.
    stolen = metrics.total("cpu_steal_seconds_total")
    busy = metrics.value(BUSY, cgroup=cgroup.name, name="db.service")
    assert 0.98 * spin["cpu_s"] <= busy <= 1.02 * cgroup.cpu_seconds() + stolen


@pytest.mark.sanitize
def test_odd_names_give_valid_and_distinct_series(corebusy, workloads, cgroups):
    names = ['a"b', "a\\b", "a\\nb", "a\tb", "\x1b[2J", "é日本", 'x",pid="1', "{a} #b", "[other]"]
    # Each of these could be cleaned into one of the others.
    names += [os.fsdecode(b"n\xff"), os.fsdecode(b"n\xfe"), "n\\xff", "n\ufffd"]
    endpoint = Endpoint(corebusy, "--by", "cgroup")
    for name in names:
        cgroup = cgroups.make(f"odd/{name}.service")
        workloads.run("rename", hex="225c0aff1b", before=0, after=0.01, cgroup=cgroup)
    metrics = fresh_scrape(endpoint)
    metrics.assert_clean()
    prefix = cgroups.make("odd").name + "/"
    found = {path.removeprefix(prefix) for path in metrics.labels(BUSY, "cgroup") if prefix in path}
    assert {'a"b.service', "é日本.service", 'x",pid="1.service', "n\\xfe.service"} <= found
    assert len(found) >= len(names) - 1  # A byte and its escaped form may share a series.
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", metrics.text)


@pytest.mark.sanitize
@pytest.mark.accounting
def test_cgroup_made_again_keeps_its_series(corebusy, workloads, cgroups):
    endpoint = Endpoint(corebusy, "--by", "cgroup")
    parent = cgroups.make("system.slice")
    used = 0
    for _ in range(3):
        used += spin_in_passing_cgroups(workloads, parent, ["a.service"], 0.2).measured["cpu_s"]
        assert fresh_scrape(endpoint).value(BUSY, name="a.service") >= 0.98 * used


@pytest.mark.accounting
def test_short_lived_cgroups_level_off_and_keep_their_time(corebusy, workloads, cgroups):
    limit = 50
    endpoint = Endpoint(corebusy, "--by", "cgroup", "--top", limit, "-I", "100ms")
    parent = cgroups.make("churn")
    numbers, scrapes = itertools.count(), []

    def memory_after_churn():
        spin_in_passing_cgroups(workloads, parent, itertools.islice(numbers, 125), 0.002)
        scrapes.append(fresh_scrape(endpoint))
        return heap_bytes(endpoint.process.pid)

    assert least_growth(memory_after_churn) < 100 * 1024
    early, late = scrapes[0], scrapes[-1]
    assert len(early.find(BUSY)) == len(late.find(BUSY)) == limit + 1
    late.assert_follows(early)
    ours = [value for labels, value in late.find(BUSY) if parent.name in labels["cgroup"]]
    stolen = late.total("cpu_steal_seconds_total")
    assert sum(ours) + late.value(BUSY, cgroup="[other]") >= 0.98 * parent.cpu_seconds()
    assert late.total(BUSY) == approx(late.total("cpu_busy_seconds_total"), rel=0.02, abs=stolen)


@pytest.mark.sanitize
def test_dead_cgroups_give_way_to_a_busy_one(corebusy, workloads, cgroups):
    endpoint = Endpoint(corebusy, "--by", "cgroup", "--top", 10)
    spin_in_passing_cgroups(workloads, cgroups.make("jobs"), range(15), 0.001)
    assert len(fresh_scrape(endpoint).find(BUSY)) == 11
    busy = cgroups.make("busy")
    used = workloads.run("spin", seconds=0.3, cgroup=busy)["cpu_s"]
    metrics = fresh_scrape(endpoint)
    assert metrics.value(BUSY, cgroup=busy.name) > used - 0.05 > 0.1 and len(metrics.find(BUSY)) == 11
    assert metrics.total("displaced_cgroups_total") >= 1


@pytest.mark.sanitize
def test_keys_that_do_not_fit_are_counted(corebusy, workloads):
    endpoint = Endpoint(corebusy, "--by", "cgroup", "--max-keys", 1)
    workloads.run("children", count=20)
    metrics = fresh_scrape(endpoint)
    assert metrics.value("lost_total", kind="keys") > 0
    assert metrics.value(BUSY, cgroup="[overflow]") > 0


@pytest.fixture(scope="module")
def served_in_guest():
    script = """
        insmod /modules/mce-inject.ko
        start_corebusy serve --textfile /tmp/a.prom
        vm-nmi 3 0; vm-nmi 7 1
        workload spin seconds=0.3 >/dev/null
        stop_corebusy
        cat /tmp/a.prom
    """
    return X86_6_12.run({"serve": script}, modules=["mce-inject"])["serve"].expect()


@pytest.mark.guest
def test_absent_clock_is_explained(served_in_guest):
    """An emulated CPU has no counters, and the probe may refuse its speed."""
    is_absent = not Metrics(served_in_guest.stdout).find("cpu_cycles_total")
    assert served_in_guest.stderr.count("freq_mhz") == (1 if is_absent else 0)


@pytest.mark.guest
def test_nmis_are_counted_per_cpu_and_handler(served_in_guest):
    metrics = Metrics(served_in_guest.stdout)
    metrics.assert_clean()
    assert_documented(metrics)
    assert [metrics.value("cpu_nmis_total", cpu=cpu) for cpu in (0, 1)] == [3, 7]
    handler = {"handler": "mce_raise_notify [mce_inject]"}
    assert metrics.value("nmi_handler_calls_total", cpu=1, **handler) == 7
    buckets = metrics.find("nmi_handler_duration_seconds_bucket", **handler)
    counts = [count for _, count in buckets]
    assert counts == sorted(counts) and counts[-2:] == [10, 10]
    in_handlers = metrics.total("nmi_handler_duration_seconds_sum")
    assert 0 < in_handlers == approx(metrics.total("cpu_nmi_seconds_total"))
