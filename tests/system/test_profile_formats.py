"""What a profile looks like: table, stacks, folded, svg, odd names and progress."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest
from harness.output import parse_reports, row
from harness.paths import COREBUSY
from harness.process import wait_until
from harness.profiles import folded_stacks, values
from harness.terminals import BareTerminal

SVG = "{http://www.w3.org/2000/svg}"
CALLERS = ("main", "run_split", "repeat_until")


@pytest.fixture
def profile(corebusy, workloads, tmp_path):
    """The text of a profile of a workload, by default the one with three functions."""

    def run(*options, argv=workloads.argv("split", seconds=0.2)):
        corebusy.run("profile", *options, "-o", tmp_path / "profile", "--", *argv)
        return (tmp_path / "profile").read_bytes().decode()

    return run


def flame_frames(text):
    """{first line of the tooltip: element}"""
    frames = ElementTree.fromstring(text).findall(f"{SVG}svg")
    return {frame.findtext(f"{SVG}title").split("\n")[0]: frame for frame in frames}


@pytest.mark.sanitize
def test_table_leads_with_the_heaviest_row(profile):
    table = profile()
    assert re.search(r"^[\d,]+ samples of (cpu-clock|cycles) at 999 Hz, 0 lost", table, re.M)
    heading = r"Overhead +FREQ MHz +CPU% +CORE_BUSY% +Command +Shared Object +Symbol"
    first = r" *[\d.]+% +~?\d+ +[\d.]+ +~?[\d.]+ +workload +workload +\[\.\] sixty"
    assert re.search(f"^{heading}\n{first}$", table, re.M), table
    assert not re.search(r"CPU \d+: 0 NMIs", table)


@pytest.mark.sanitize
def test_stacks_in_table_and_json(profile):
    assert " < ".join(["sixty", *reversed(CALLERS)]) in profile("-g")
    sixty = row(parse_reports(profile("-g", "--format", "json"))[0], symbol="sixty")
    assert tuple(sixty["stacks"][0]["frames"][-4:]) == (*CALLERS, "sixty")
    assert sum(stack["samples"] for stack in sixty["stacks"]) == sixty["samples"]


@pytest.mark.sanitize
def test_folded_stacks_run_from_the_command_to_the_leaf(profile):
    stacks = folded_stacks(profile("-g", "--format", "folded"))
    first = max(stacks, key=stacks.get)
    assert (first[0], *first[-4:]) == ("workload", *CALLERS, "sixty")


def test_kernel_frames_follow_the_user_frames(profile, workloads):
    argv = workloads.argv("faults", count=50000)
    stacks = folded_stacks(profile("-g", "--format", "folded", argv=argv))
    assert any("main" in stack and "handle_mm_fault_[k]" in stack for stack in stacks)
    for stack in stacks:
        in_kernel = [frame.endswith("_[k]") for frame in stack]
        assert in_kernel == sorted(in_kernel), stack


@pytest.mark.parametrize("junk", [0, 1, 2**64 - 4096])
def test_stack_ends_at_a_junk_return_address(profile, workloads, junk):
    argv = workloads.argv("bad-frame", seconds=0.1, junk=junk)
    stacks = folded_stacks(profile("-g", "--format", "folded", argv=argv))
    assert max(stacks, key=stacks.get) == ("workload", "[truncated]", "run_bad_frame", "repeat_until", "hot")


@pytest.mark.sanitize
def test_svg_is_self_contained_with_the_figures_in_each_tooltip(profile):
    text = profile("-g", "--format", "svg")
    assert not re.search(r"href|src=|@import|url\([^#]", text)
    frames = flame_frames(text)
    for frame in frames.values():
        tooltip = frame.findtext(f"{SVG}title")
        assert tooltip.startswith("[unsampled]") or re.search(r"FREQ MHz: ~?\d+\nCPU%: [\d.]+\nCORE_BUSY%: ~?[\d.]+", tooltip)
        width = float(frame.get("width").rstrip("%"))
        assert width == pytest.approx(float(re.search(r"([\d.]+)%", tooltip)[1]), abs=0.01)
    heights = [float(frames[name].get("y")) for name in ("sixty", "run_split", "workload", "all")]
    assert heights == sorted(set(heights))


@pytest.mark.parametrize("format", ["table", "json", "csv", "folded", "svg"])
def test_a_profile_without_samples(corebusy, workloads, format):
    sleeper = workloads.start("sleep", seconds=60)
    text = corebusy.run("profile", "-p", sleeper.pid, "-d", "20ms", "--format", format).stdout
    is_well_formed = {
        "table": lambda: "Nothing ran" in text,
        "json": lambda: parse_reports(text)[0]["total"]["freq_mhz"] is None,
        "csv": lambda: text.count("\n") == 1,
        "folded": lambda: text == "",
        "svg": lambda: len(flame_frames(text)) == 1,
    }
    assert is_well_formed[format]() and not re.search(r"\b(nan|inf)\b", text), text


# A name, and how it is shown.
ODD_NAMES = {
    b"<a>&\"b',c]]>": "<a>&\"b',c]]>",
    b"\x1b[2J\n\r\t;x 1": r"\x1b[2J\x0a\x0d\x09;x 1",
    b"\xff\xfe\xc3\xa9\xc3": r"\xff\xfeé\xc3",
    b"\\xff\xfe\xc3\xa9\xc3": r"\x5cxff\xfeé\xc3",
}


@pytest.mark.sanitize
def test_odd_names_in_every_format(corebusy, workloads, tmp_path):
    renamed = [workloads.start("rename", hex=name.hex(), before=0, after=60) for name in ODD_NAMES]
    pids = ",".join(str(process.pid) for process in renamed)
    corebusy.run("record", "-p", pids, "-d", 0.3, "-o", tmp_path / "odd")
    shown = set(ODD_NAMES.values())

    def text(format):
        text = corebusy.run("report", tmp_path / "odd", "--format", format).stdout
        assert all(line.isprintable() for line in text.split("\n")), text
        return text

    table = text("table")
    assert all(name in table for name in shown), table
    assert {each["comm"] for each in csv.DictReader(io.StringIO(text("csv")))} >= shown
    assert flame_frames(text("svg")).keys() >= shown
    roots = {stack[0] for stack in folded_stacks(text("folded"))}
    assert roots >= {name.replace(";", r"\x3b").replace(" 1", "_1") for name in shown}
    names = values(parse_reports(text("json"))[0], "comm") - {"workload"}
    assert len(names) == len(ODD_NAMES) and "\x1b[2J\n\r\t;x 1" in names


@pytest.mark.parametrize("command", ["profile", "record"])
def test_progress_shows_on_a_terminal_and_is_wiped(cleanup, tmp_path, command):
    terminal = BareTerminal(cleanup, [COREBUSY, command], ["stderr"], cwd=tmp_path)
    wait_until(lambda: "Ctrl-C" in terminal.written(), timeout=10)
    assert "Ctrl-C" not in terminal.process.stop().expect().stdout
    assert re.search(r"Ctrl-C[^\r]*\r +\r[^\r]*(\r\n)?$", terminal.written())


def test_no_progress_goes_to_a_file(corebusy):
    assert corebusy.run("profile", "-d", 1.05).stderr == ""


def test_folded_stacks_never_count_time_twice(corebusy):
    options = ["-I", "10ms", "-n", 2, "--summary", "--format", "folded"]
    assert "--summary" in corebusy.run("profile", *options, status=2).stderr
