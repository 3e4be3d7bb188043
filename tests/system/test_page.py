"""--format html, as headless Chromium shows it."""

import os
import platform
import time
from collections import Counter

import pytest
from pytest import approx

from harness.browser import Browser
from harness.output import only, row
from harness.paths import BUILD, REPO
from harness.process import run
from harness.workloads import WORK_CPU

# The name that make_incident gives to a process, a cgroup, a function and the CPU model.
HOSTILE = r'</script><img src=x onerror="hacked=1"><!--slot data-->\xff\x0a'
DAY_S = 86400
DARKEST = [103, 0, 31, 255]


@pytest.fixture(scope="module")
def shared_browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(shared_browser):
    yield shared_browser
    assert shared_browser.errors() == []


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


@pytest.fixture
def incident(tmp_path):
    def make(cpus, windows, seconds_each=1):
        path = tmp_path / "incident.data"
        run(BUILD / "make_incident", path, cpus, windows, seconds_each)
        return path

    return make


def seconds(text):
    number, unit = text.lstrip("~").split()
    return float(number) * {"h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6}[unit]


def test_a_drag_finds_what_ran_then(corebusy, workloads, browser, page, tmp_path):
    recording = tmp_path / "run.data"
    recorder = corebusy.start("record", "-g", "-I", 0.1, "--by", "process", "-o", recording)
    started = time.monotonic()
    early = workloads.start("spin", seconds=0.7, cpu=WORK_CPU)
    early.wait()
    early_end = time.monotonic() - started
    time.sleep(0.6)
    late_start = time.monotonic() - started
    late = workloads.start("split", seconds=0.7, cpu=WORK_CPU)
    late.wait()
    late_end = time.monotonic() - started
    recorder.stop().expect()
    corebusy.run("report", recording, "-o", page)
    browser.open(page)

    assert platform.release() in browser.text(".machine")
    by_cpu = corebusy.report("report", recording, "--view", "stat")
    assert f"Freq from {by_cpu['sources']['freq_mhz']}" in browser.text(".sources")
    figures = browser.text("#figures").split()
    mhz, percent = (figures[figures.index(name) + 1] for name in ("Freq", "CPU%"))
    assert float(percent) == approx(by_cpu["total"]["cpu_percent"], abs=0.06)
    assert float(mhz.lstrip("~")) == approx(by_cpu["total"]["freq_mhz"], abs=0.6)
    assert mhz.startswith("~") == ("estimate" in browser.text(".sources"))

    def cpu_times():
        times = Counter()  # a process has a row for each name that it had
        for each in browser.table("processes"):
            times[int(each["PID"] or -1)] += seconds(each["CPU time"])
        return times

    by_process = corebusy.report("report", recording, "--by", "process")
    exact = {pid: row(by_process, pid=pid)["cpu_time_s"] for pid in (early.pid, late.pid)}
    assert {pid: cpu_times()[pid] for pid in exact} == approx(exact, abs=0.01)

    browser.drag(0.05, early_end + 0.1)
    assert cpu_times()[early.pid] == approx(exact[early.pid], abs=0.01)
    assert late.pid not in cpu_times() and "sixty" not in browser.frames()

    browser.drag(late_end - 0.01, late_start - 0.1)
    assert early.pid not in cpu_times()
    frames = browser.frames()
    assert frames["sixty"] > frames["thirty"] > frames["ten"]
    browser.find(".frame[title^='thirty']").click()
    assert browser.frames()["thirty"] == 1 and "sixty" not in browser.frames()

    browser.find("#whole").click()
    assert cpu_times().keys() >= exact.keys()


def test_a_live_page_shows_the_command_alone(corebusy, workloads, browser, page):
    workloads.start("spin", seconds=10, cpu=min(os.sched_getaffinity(0)))
    command = workloads.argv("spin", seconds=0.6, percent=50)
    result = corebusy.run("stat", "-I", "100ms", "-o", page, "--", *command)
    browser.open(page)
    assert platform.release() in browser.text(".machine")
    assert 5 <= browser.value("stepCount") <= 12
    shown = max(browser.table("processes"), key=lambda each: float(each["CPU%"]))
    assert seconds(shown["CPU time"]) == approx(result.measured["cpu_s"], abs=0.02)
    charted = float(browser.text("#figures").split("CPU% ")[1].split()[0])
    assert charted == approx(float(shown["CPU%"]), abs=1)
    assert "corebusy profile -g" in browser.text("#flames")


def test_a_live_page_of_why_names_the_rival(corebusy, workloads, browser, page):
    workloads.start("spin", seconds=10, cpu=WORK_CPU)
    corebusy.run("why", "-o", page, "--", *workloads.argv("spin", seconds=0.6), cpu=WORK_CPU)
    browser.open(page)
    first = browser.table("causes")[0]
    assert first["Cause"] == "waiting for a CPU" and "workload" in first["Main culprits"]
    assert 40 < float(first["Share"].strip("~%")) < 80
    assert seconds(browser.table("processes")[0]["Lost"]) >= 0.95 * seconds(first["Time"])


def test_what_a_run_lacks_is_said(corebusy, browser, page):
    corebusy.run("report", REPO / "tests/fixtures/v1.data", "-o", page)
    browser.open(page)
    assert "corebusy why" in browser.text("#lost") and "corebusy why" in browser.text("#causes")
    assert "Lost" not in browser.text("#figures")


@pytest.mark.sanitize
def test_names_stay_text(corebusy, incident, browser, page):
    corebusy.run("report", incident(4, 16), "-o", page)
    browser.open(page)
    assert HOSTILE in browser.text(".machine")
    assert HOSTILE in browser.text("#causes") and HOSTILE in browser.frames()
    first = browser.table("processes")[0]
    assert (first["Command"], first["Cgroup"]) == (HOSTILE, f"/{HOSTILE}")
    assert browser.value("[document.images.length, typeof hacked]") == [0, "undefined"]
    assert "Permission is hereby granted" in page.read_text()


def test_causes_follow_the_range_and_unknown_is_a_gap(corebusy, incident, browser, page):
    corebusy.run("report", incident(4, 16), "-o", page)
    browser.open(page)
    browser.drag(8.3, 8.7)
    assert browser.text("#times") == "2023-11-15 00:00:08.00 to 00:00:09.00 UTC (1.00 s)"
    assert "wanted 1.80 s of CPU" in browser.text("#causes")
    causes = {each["Cause"]: each for each in browser.table("causes")}
    waiting = causes["waiting for a CPU"]
    assert list(waiting.values())[1:] == ["500 ms", "27.8%", "backup (/batch) ~500 ms"]
    assert causes["throttled by a quota"]["Time"] == "10.0 ms"
    assert "Not measured: steal." in browser.text("#causes")
    assert "NMIs 50000.0 per second" in browser.text("#figures")

    browser.drag(0.5, 5.5)
    assert only(browser.table("causes"))["Time"] == "60.0 ms"
    assert "Lost time 10.0 ms per second" in browser.text("#figures")

    browser.hover(2.5)
    assert "CPU 0: -CPU 1: 30.0" in browser.text("#busy .legend")
    drawn = browser.value("charts[1].graph.file_.map(([time, cpu0]) => [+time, cpu0?.[1] ?? null])")
    gaps = {(ms - drawn[0][0]) // 1000 for ms, percent in drawn if percent is None}
    assert gaps == {2, 3, 12}  # while CPU 0 was offline, and where the missing windows start


def test_a_day_on_256_cpus_opens_quickly_and_keeps_its_spike(corebusy, incident, browser, page):
    corebusy.run("report", incident(256, DAY_S // 45, 45), "-o", page)
    took_s = browser.open(page)
    print(f"{page.stat().st_size} bytes, {browser.value('stepCount')} steps, {took_s:.2f} s")
    assert took_s < 2
    assert "thinned" in browser.text("#thinning")
    noon = DAY_S / 2
    browser.hover(noon + 90)
    assert "highest CPU: 100.0" in browser.text("#busy .legend")
    # Four CPUs share a row of a heat map.
    for quantity in "freq", "busy", "nmiRate", "lost":
        assert DARKEST in browser.heat_at(quantity, 63, noon, reach=2)
        assert DARKEST not in browser.heat_at(quantity, 62, noon, reach=2)
    extremes = "[Math.min(...data.freq.cpus[255].low), Math.max(...data.nmiRate.total.high)]"
    assert browser.value(extremes) == [800, 50000]
    opacities = [only(browser.heat_at("busy", 0, DAY_S * eighths / 8))[3] for eighths in (5.5, 6.5)]
    assert opacities == [255, 0]

    # Thinning drops detail, but no time.
    all_s = DAY_S * 7 / 8 * (0.25 + 0.04) + 45
    shown = browser.table("processes")
    assert sum(seconds(each["CPU time"]) for each in shown) == approx(all_s, rel=0.005)
    assert "thinned" in browser.text("#processes") and "[thinned]" in browser.frames()
    browser.drag(noon - 100, noon + 100)
    spike = only([each for each in browser.table("processes") if each["Command"] == "spike"])
    assert (spike["CPU time"], spike["Freq"]) == ("45.0 s", "800")
    assert "function1" in browser.frames() and "backup" in browser.text("#causes")


def test_a_long_run_takes_bounded_memory(corebusy, incident, page):
    # Unthinned, its 2 million frames would take 160 MB.
    corebusy.run("report", incident(2, 7000), "-o", page, prefix=["prlimit", f"--data={100 << 20}"])
    assert page.stat().st_size < 6e6


@pytest.mark.parametrize(
    "option", ["--by=comm", "--sort=comm", "--top=3", "--summary", "--compare=other", "-D"]
)
def test_options_without_a_place_are_refused(corebusy, page, option):
    result = corebusy.run("report", "-o", page, option, status=2)
    assert option.split("=")[0] in result.stderr and not page.exists()
