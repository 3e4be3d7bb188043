"""`report --from`, `--to`, `-p`, `-G`, `--comm` and `--by time`."""

import contextlib
import csv
import io
import re
import time
from types import SimpleNamespace

import pytest
from harness.cgroups import Cgroups
from harness.output import row
from harness.paths import BUILD, COREBUSY
from harness.process import run, wait_until
from harness.tool import Tool
from harness.workloads import WORK_CPU, Workloads

JSON = ["--format", "json"]
BY_TIME = ["--by", "time"]


@pytest.fixture(scope="module")
def spike(tmp_path_factory):
    """Two recordings of the whole machine, in which one process works for 0.3 s in a cgroup."""
    directory = tmp_path_factory.mktemp("spike")
    with contextlib.ExitStack() as cleanup:
        cgroup = Cgroups(cleanup).make("shop.service/worker")
        recorders = [
            Tool(cleanup).start("record", "-I", "0.1", "-o", directory / name, *options)
            for name, options in {"exact": ["--by", "process", "-g"], "sampled": []}.items()
        ]

        def intervals(name):
            lines = run(COREBUSY, "report", directory / name, *BY_TIME, "--format", "csv", status=None)
            return lines.stdout.count("\n") - 1

        # The first interval can end late, while the kernel's symbols are read.
        wait_until(lambda: min(intervals("exact"), intervals("sampled")) >= 3)
        worker = Workloads(cleanup).start("spin", seconds=0.3, cpu=WORK_CPU, cgroup=cgroup)
        worker.wait()
        cpu_s = cgroup.cpu_seconds()
        time.sleep(0.3)
        for recorder in recorders:
            recorder.stop().expect()
    return SimpleNamespace(
        exact=directory / "exact",
        sampled=directory / "sampled",
        pid=worker.pid,
        cgroup=cgroup.name,
        cpu_s=cpu_s,
    )


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """25 hours in intervals of 1 s, from 2023-11-14T22:13:20Z."""
    path = tmp_path_factory.mktemp("day") / "day.data"
    with path.open("wb") as file:
        run(BUILD / "make_recording", "-", 1, 1, 1, 1, 90_000, stdout=file)
    return path


def filters(spike):
    return {
        "pid": ["-p", spike.pid],
        "cgroup": ["-G", spike.cgroup],
        "parent": ["-G", spike.cgroup.removesuffix("worker")],
        "unit": ["-G", "shop.service"],
        "all": ["-p", f"1,{spike.pid}", "-G", "/", "--comm", "workload", "--comm", "no such"],
    }


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["pid", "cgroup", "parent", "unit", "all"])
def test_a_filter_leaves_the_kernels_account_of_that_process(corebusy, spike, name):
    chosen = filters(spike)[name]
    exact = corebusy.report("report", spike.exact, "--by", "process", *chosen)
    assert [each["pid"] for each in exact["rows"]] == [spike.pid]
    assert exact["total"]["cpu_time_s"] == pytest.approx(spike.cpu_s, abs=0.02)
    sampled = corebusy.report("report", spike.sampled, "--by", "pid", *chosen)
    assert [each["pid"] for each in sampled["rows"]] == [spike.pid]
    assert sampled["total"]["cpu_time_s"] == pytest.approx(spike.cpu_s, abs=0.04)


def test_a_filter_holds_in_other_views_and_formats(corebusy, spike):
    def report(*options):
        return corebusy.run("report", spike.exact, "-p", spike.pid, "--comm", "workload", *options)

    cpu = row(report("--view", "stat", *JSON).report, cpu=WORK_CPU)
    assert cpu["cpu_time_s"] == pytest.approx(spike.cpu_s, abs=0.03)
    roots = {line.split(";")[0] for line in report("--format", "folded").stdout.splitlines()}
    assert roots - {"python3"} == {"workload"}  # It is python3 until its exec.
    why = report("--view", "why", *JSON).report
    assert why["total"]["running_s"] == pytest.approx(spike.cpu_s, abs=0.03)
    assert f"PID {spike.pid}, comm workload on" in report().stdout


@pytest.mark.sanitize
@pytest.mark.parametrize("recording", ["exact", "sampled"])
def test_sorting_by_time_finds_the_spike_and_from_zooms_in(corebusy, spike, recording):
    def report(*options):
        return corebusy.report("report", getattr(spike, recording), "-p", spike.pid, *options)

    lines = report(*BY_TIME)
    starts = [each["start_s"] for each in lines["rows"]]
    assert starts == sorted(starts) and lines["rows"][0]["cpu_time_s"] == 0
    assert sum(each["duration_s"] for each in lines["rows"]) == pytest.approx(lines["duration_s"])
    top, other = report(*BY_TIME, "--sort", "cpu_time_s", "--top", 1)["rows"]
    assert top["cpu_time_s"] == max(each["cpu_time_s"] for each in lines["rows"])
    assert top["cpu_time_s"] + other["cpu_time_s"] == pytest.approx(lines["total"]["cpu_time_s"])
    for start, end in [(top["start_time"], top["time"]), (top["start_s"], top["start_s"] + top["duration_s"])]:
        zoomed = report("--by", "process", "--from", start, "--to", end)
        assert zoomed["duration_s"] == top["duration_s"]
        assert zoomed["total"]["cpu_time_s"] == pytest.approx(top["cpu_time_s"])


@pytest.mark.parametrize(
    "recording, options, status, words",
    [
        ("sampled", ["--view", "stat", "-p", 1], 1, "record with --by process"),
        ("exact", ["--view", "nmi", "-p", 1], 2, "--view stat"),
        ("exact", ["--comm", "no such"], 1, "nothing of comm no such"),
        ("exact", ["-G", "shop"], 1, "nothing of cgroup shop"),
        ("exact", ["--from", "1h"], 1, r"nothing in that time; it runs from 2\d{3}-.* to "),
        ("exact", ["--from", "0.5", "--to", "0.2"], 2, "not before"),
        ("exact", ["--by", "time,comm"], 2, "stands alone"),
        *[("exact", ["--to", bad], 2, "bad time") for bad in ["noon", "25:00", "2027-02-30", "3:12x"]],
    ],
)
def test_what_cannot_be_narrowed_is_refused(corebusy, spike, recording, options, status, words):
    result = corebusy.run("report", getattr(spike, recording), *options, status=status)
    assert re.search(words, result.stderr) and result.stdout == ""


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "start, end, first_s, count",
    [
        ("0", "2", 0, 2),
        ("7s", "8s", 7, 1),
        ("7.1s", "7.2s", 7, 1),
        ("12h", "721m", 43_200, 60),
        ("-1m", "-58s", 89_940, 2),
        ("-3s", "2030-01-01", 89_997, 3),
        ("2023-11-15T03:12:00Z", "2023-11-15T03:13Z", 17_920, 60),
        ("2023-11-15 05:12", "2023-11-14T22:12:02.0-05:00", 17_920, 2),
        ("05:12", "05:12:05", 17_920, 5),
        ("03:12Z", "03:12:05 UTC", 17_920, 5),
        ("23:59:58", "00:00:01", 85_598, 3),
        ("01:13", "01:15", 89_980, 20),
    ],
)
def test_each_way_to_write_a_time(corebusy, day, start, end, first_s, count):
    options = [*BY_TIME, "--from", start, "--to", end, "--format", "csv"]
    text = corebusy.run("report", day, *options, env={"TZ": "EET-2"}).stdout
    starts = [float(each["start_s"]) for each in csv.DictReader(io.StringIO(text))]
    assert starts == list(range(first_s, first_s + count))


def test_intervals_count_from_the_start_of_the_range(corebusy, day):
    options = ["report", day, "--from", "7s", "-d", "20s", "-I", "10s", "--view", "stat"]
    assert [each["elapsed_s"] for each in corebusy.reports(*options)] == [17, 27]
    rows = corebusy.report(*options, *BY_TIME)["rows"]
    assert [(each["start_s"], each["duration_s"]) for each in rows] == [(7, 10), (17, 10)]


def test_what_lies_before_the_range_is_not_read(corebusy, day, tmp_path):
    damaged = bytearray(day.read_bytes())
    damaged[50_000:60_000] = bytes(10_000)
    (tmp_path / "damaged").write_bytes(damaged)
    assert "damaged at byte" in corebusy.run("report", tmp_path / "damaged", status=1).stderr
    assert corebusy.report("report", tmp_path / "damaged", "--from", "-1m")["duration_s"] == 60


def test_a_pipe_can_be_narrowed_except_from_its_end(day):
    def piped(*options, **expected):
        return run("sh", "-c", 'cat "$0" | "$@"', day, COREBUSY, "report", "-", *options, **expected)

    assert piped("--from", "22:14Z", "--to", "50s", *JSON).report["duration_s"] == 10
    assert "give a file" in piped("--from", "-5s", status=2).stderr


@pytest.mark.parametrize("version", [1, 2])
def test_the_parts_of_a_fixture_add_up_to_it(corebusy, request, version):
    path = request.config.rootpath.parent / "fixtures" / f"v{version}.data"
    whole = corebusy.report("report", path)
    middle = f"{whole['duration_s'] / 2:.6f}"
    parts = [corebusy.report("report", path, limit, middle) for limit in ("--to", "--from")]
    assert sum(each["total"]["samples"] for each in parts) == whole["total"]["samples"]
