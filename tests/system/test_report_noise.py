"""Did my change help? `record -r`, `--warmup`, and what `--compare` makes of them."""

import contextlib
import re
import statistics
from xml.etree import ElementTree

import pytest
from harness.output import row
from harness.process import run
from harness.tool import Tool

pytestmark = pytest.mark.sanitize

# Each function uses the CPU time that its argument gives, in ms, however busy the machine is.
PROGRAM = """
#include <stdlib.h>
#include <time.h>
static inline __attribute__((always_inline)) void use(const char* ms) {
  const clock_t end = clock() + atoi(ms) * 1000;
  while (clock() < end)
    for (volatile int i = 0; i < 100000; i++) {}
}
void parse(const char* ms) { use(ms); }
void render(const char* ms) { use(ms); }
int main(int argc, char** argv) { parse(argv[1]); render(argv[2]); }
"""
RUNS = 6


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("change")
    (directory / "app.c").write_text(PROGRAM)
    run("cc", "-o", "app", "app.c", cwd=directory)
    with contextlib.ExitStack() as cleanup:
        for name, runs, times in [("before", RUNS, (60, 70)), ("after", RUNS, (15, 70)), ("once", 1, (15, 70))]:
            Tool(cleanup).run("record", "-g", "-r", runs, "-o", name, "--", "./app", *times, cwd=directory)
    return directory


@pytest.fixture
def compare(corebusy, directory):
    def compare(first, second, *args, **options):
        return corebusy.run("report", first, "--compare", second, *args, cwd=directory, **options)

    return compare


def test_the_function_that_changed_leads_and_is_the_only_one_marked(compare):
    both = compare("before", "after", "--format", "json").report
    parse, render, total = both["rows"][0], row(both, symbol="render"), both["total"]
    assert parse["symbol"] == "parse" and parse["cpu_time_s_diff"] == pytest.approx(-0.045, abs=0.01)
    assert [each["symbol"] for each in both["rows"] if each["cpu_time_s_significant"]] == ["parse"]
    assert render["cpu_time_s_significant_diff"] == 0
    assert total["cpu_time_s_significant_percent"] == pytest.approx(-45 / 1.3, abs=6)
    for side in "ab":
        cycles = total[f"cpu_time_s_{side}"] * total[f"freq_mhz_{side}"] * 1e6
        assert total[f"clock_cycles_{side}"] == pytest.approx(cycles, rel=1e-3)
        assert total[f"elapsed_s_{side}"] == pytest.approx(both[side]["command"]["elapsed_s"])


def test_the_table_gives_the_totals_and_the_marks(compare):
    table = compare("before", "after").stdout
    for pattern in [r"^Elapsed ", r"^CPU time .* -\d\d\.\d\d% .* yes$", r"^Cycles ", r" yes .*parse$", r" no .*render$"]:
        assert re.search(pattern, table, re.M), table
    assert "record both with -r" in compare("before", "once").stdout


def test_json_has_each_recordings_own_facts(corebusy, compare, directory):
    both = compare("before", "once", "--view", "stat", "--format", "json").report
    for side, name in {"a": "before", "b": "once"}.items():
        alone = corebusy.report("report", directory / name, "--view", "stat")
        assert both[side]["file"] == name
        assert all(both[side][key] == alone[key] for key in ("sources", "events", "command"))


@pytest.mark.parametrize(
    "first, second, threshold, status, words",
    [
        ("after", "before", "cpu_time_s_significant_percent>0", 3, "total"),
        ("after", "before", "any:cpu_time_s_significant_diff>0", 3, "parse"),
        ("before", "after", "cpu_time_s_significant_percent>0", 0, ""),
        ("before", "once", "cpu_time_s_significant_percent>0", 4, "-r 10"),
        ("once", "before", "cpu_time_s_change_percent>20", 3, "total"),
    ],
)
def test_fail_if_gates_on_what_exceeds_the_noise(compare, first, second, threshold, status, words):
    assert words in compare(first, second, "--fail-if", threshold, status=status).stderr


def test_the_flame_graph_colours_what_changed(compare):
    def boxes(*files):
        svg = ElementTree.fromstring(compare(*files, "-g", "--format", "svg").stdout)
        frames = sorted(svg.iterfind("{*}svg"), key=lambda frame: float(frame.get("width")[:-1]))
        return {frame[0].text.split("\n")[0]: frame for frame in frames}

    def redness(frame):
        red, _, blue = map(int, re.findall(r"\d+", frame[1].get("fill")))
        return red - blue

    faster, slower = boxes("before", "after"), boxes("after", "before")
    assert redness(faster["parse"]) < 0 < redness(faster["render"]) < redness(slower["parse"])
    assert float(faster["render"].get("width")[:-1]) == pytest.approx(70 / 0.85, abs=8)
    assert re.search(r"B-A: -[345]\d\.\d ms", faster["parse"][0].text)
    assert "-o change.svg" in compare("before", "after", "-g", status=2).stderr


def test_the_stacks_of_repeated_runs_are_means_too(corebusy, directory):
    render = row(corebusy.report("report", directory / "before", "-g"), symbol="render")
    assert render["cpu_time_s"] == pytest.approx(0.07, abs=0.01)
    shares = [stack["overhead_percent"] for stack in render["stacks"]]
    assert sum(shares) == pytest.approx(render["overhead_percent"], abs=0.01)


def test_stat_gives_each_run_but_not_the_warm_up(corebusy, tmp_path):
    script = 'echo >>count; [ "$(wc -l <count)" -gt 2 ] || sleep 0.3'
    report = corebusy.report("stat", "-r", 4, "--warmup", 2, "--", "sh", "-c", script, cwd=tmp_path)
    command = report["command"]
    assert (tmp_path / "count").read_text() == "\n" * 6 and len(command["each_run"]) == 4
    assert report["elapsed_s"] == pytest.approx(4 * report["duration_s"], abs=1e-3)
    for field in ("elapsed_s", "cpu_time_s"):
        values = [each[field] for each in command["each_run"]]
        assert command["minimum"][field] == min(values) < 0.3
        assert command["median"][field] == pytest.approx(statistics.median(values), abs=1e-8)


def test_a_failed_warm_up_keeps_the_earlier_recording(corebusy, tmp_path):
    (tmp_path / "corebusy.data").write_text("kept")
    assert "--warmup" in corebusy.run("record", "--warmup", 1, "--", "false", status=1, cwd=tmp_path).stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == ["kept"]


def test_programs_with_two_names_get_the_hint_that_lines_them_up(corebusy, compare, directory):
    (directory / "new").hardlink_to(directory / "app")
    corebusy.run("record", "-o", "renamed", "--", "./new", 15, 70, cwd=directory)
    assert "--by symbol" in compare("before", "renamed").stdout
    assert "--by symbol" not in compare("before", "after", "--top", 1).stdout
    assert compare("before", "renamed", "--by", "symbol", "--format", "json").report["rows"][0]["symbol"] == "parse"
