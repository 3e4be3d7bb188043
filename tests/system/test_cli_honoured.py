"""An option is honoured or refused, and never ignored."""

import datetime
import re
import shlex
import time

import pytest
from pytest import approx

from harness.figures import complaint, count, csv_rows
from harness.paths import BUILD, COREBUSY, REPO
from harness.process import run
from harness.terminals import BareTerminal

WITHOUT_EFFECT = {
    "stat -a -p 1": "leave one out", "stat -p 1 -t 1": "either", "stat -r2 --delay 5 -- true": "single run",
    "stat -x, --columns freq_mhz": "--format csv", "stat -x, --top 1": "--by", "stat -x, --sort cpu": "--by",
    "stat --columns +irq_count -- true": "-a", "record --columns +irq_count -- true": "-a",
    "record -p 1 --columns +irq_count": "whole CPUs", "record --columns freq_mhz": "--view",
    "record --top 3": "--view", "record --sort cpu": "--view", "record --summary": "--view",
    "record -g -o fl.svg": "report run.data -o fl.svg", "record -o RUN.Json": "not json",
    "nmi --hist --format csv": "table or JSON", "nmi --source probe": "Freq", "nmi --max-keys 9": "tasks",
    "profile --format folded --columns samples": "no columns", "profile --format svg --sort samples": "order",
    "profile -e duration_time": "stat", "serve -e user_time": "stat", "serve --top 5": "--by cgroup",
    "top --by socket": "tab", "top --by dso": "tab",
    "report --view stat --hist": "--view nmi", "report --view profile --profiling-cost": "--view nmi",
    "report --view stat -g": "--view profile", "report -D --view nmi": "each sample",
    "report -D --summary": "each sample", "report --hist --compare b": "one run",
}


@pytest.mark.sanitize
@pytest.mark.parametrize("typed", WITHOUT_EFFECT)
def test_option_without_effect_is_refused(corebusy, tmp_path, typed):
    command, *options = shlex.split(typed)
    result = corebusy.run(command, *["-d10ms"] * ("-r2" not in options), *options, cwd=tmp_path, status=2)
    assert WITHOUT_EFFECT[typed] in complaint(result)
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Two CPUs, 40 tasks and 300 symbols, in three intervals."""
    path = tmp_path_factory.mktemp("honoured") / "made.data"
    run(BUILD / "make_recording", path, 2, 40, 4, 300, 3)
    return path


@pytest.mark.sanitize
@pytest.mark.parametrize("order", ["symbol", "symbol:desc"])
def test_top_keeps_the_heaviest_rows_under_an_order_of_names(corebusy, workloads, tmp_path, order):
    def rows(*options):
        return corebusy.report("report", tmp_path / "split", "--by=symbol", *options)["rows"]

    corebusy.run("record", "-o", tmp_path / "split", "--", *workloads.argv("split", seconds=0.15))
    heaviest = [each["symbol"] for each in rows()[:2]]
    *kept, other = [each["symbol"] for each in rows("--sort", order, "--top=2")]
    assert kept == sorted(heaviest, reverse="desc" in order) and other == "[other]"


def test_report_does_not_pretend_to_split_an_interval(corebusy, tmp_path):
    corebusy.run("record", "-I50ms", "-n2", "-o", tmp_path / "run")
    for path in [tmp_path / "run", REPO / "tests/fixtures/v1.data"]:
        for option in ["-I", "-d"]:
            assert "cannot be split" in complaint(corebusy.run("report", path, option, "40ms", status=2))
    assert len(corebusy.reports("report", tmp_path / "run", "-I50ms")) == 2


@pytest.mark.parametrize("typed, heading", [("context-switches", "context-switches"), (" CS:Asc\r", "context-switches"),
                                            ("nominal_mhz", "NOMINAL MHz")])
def test_the_column_of_the_order_is_shown(corebusy, typed, heading):
    assert re.search(rf"CPU% .* {heading}\n", corebusy.run("-d10ms", "--sort", typed).stdout)


@pytest.mark.sanitize
def test_columns_take_an_event_with_commas(corebusy):
    name = "software/config=2,config1=0/"
    text = corebusy.run("-d10ms", "-e", name, "--columns", f"cpu_percent,{name},{name}/cpu-sec", "--format=csv").stdout
    assert list(csv_rows(text)[0]) == ["cpu", "cpu_percent", name, f"{name}_per_cpu_sec"]
    text = corebusy.run("nmi", "-d10ms", "--by=cpu", "--columns=NMIs/s,/proc NMIs", "--format=csv").stdout
    assert list(csv_rows(text)[0]) == ["cpu", "nmis_per_s", "proc_nmi_count"]


@pytest.mark.parametrize("name, options", [("cpu-clock", ["-d10ms"]), ("task-clock", ["--", "true"])])
def test_thresholds_take_the_clocks(corebusy, name, options):
    (report,), result = corebusy.run_json("--fail-if", f"{name}>0", *options, status=3)
    assert float(re.search(rf"{name} is ([\d.e+]+),", result.stderr)[1]) == approx(count(report, name))


def test_a_failed_threshold_has_the_time_of_its_report(corebusy):
    reports, result = corebusy.run_json("-I20ms", "-n2", "--fail-if", "faults>=0", status=3)
    assert re.findall(r"--fail-if: .* up to (\S+)", result.stderr) == [each["time"] for each in reports]


@pytest.mark.parametrize("command", ["stat", "nmi", "profile"])
def test_a_whole_run_has_its_start_time(corebusy, command):
    before = time.time()
    text = corebusy.run(command, "-d", 0.1).stdout
    start = datetime.datetime.fromisoformat(re.search(r"from\s(\d{4}-\S+Z)", text)[1]).timestamp()
    assert before - 0.001 < start < time.time() - 0.1


@pytest.mark.parametrize("options", [[], ["--view=stat", "--by=process"]])
def test_a_long_table_fits_the_terminal(corebusy, cleanup, recording, options):
    def on_terminal(*more):
        terminal = BareTerminal(cleanup, [COREBUSY, "report", recording, *options, *more], ["stdout", "stderr"])
        terminal.process.wait().expect()
        return terminal.written()

    rows = len(corebusy.report("report", recording, *options)["rows"])
    screen = on_terminal()
    assert len(screen.splitlines()) < 24 and "[other]" in screen and f" of {rows} rows" in screen
    assert len(on_terminal("--top=25").splitlines()) > 25
    assert len(corebusy.run("report", recording, *options).stdout.splitlines()) > rows
