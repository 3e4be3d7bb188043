"""The live view, driven through tmux."""

import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness.paths import COREBUSY, WORKLOADS
from harness.process import wait_until
from harness.terminals import BareTerminal, Tmux
from harness.workloads import WORK_CPU

CPU_TAB = "STEAL%"
COLOUR = re.compile(r"\x1b\[(\d+;)*3[1-7]m")


@pytest.fixture
def top(cleanup, tmp_path):
    def start(*args, **options):
        terminal = Tmux(tmp_path, [COREBUSY, "top", "-I", 0.1, *args], **options)
        cleanup.callback(terminal.close)
        return terminal

    return start


@pytest.fixture
def named(workloads):
    """Starts a spinner with this command name."""

    def start(name, **options):
        return workloads.start("rename", hex=name.hex(), before=0, after=60, **options)

    return start


def starred(screen):
    """The headings up to the one that the rows are sorted by."""
    return " ".join("".join(re.findall(r".*\*", screen)).split())


def listed_pids(screen):
    return [int(pid) for pid in re.findall(r"^ *(\d+)  [a-z]", screen, re.M)]


@pytest.mark.sanitize
def test_each_tab_fits_80_by_24(top, named, cgroups):
    cgroup = cgroups.make("shown")
    spinner = named(b"spinner", cpu=WORK_CPU, cgroup=cgroup)
    terminal = top()
    for key, wanted in [
        ("1", rf"{WORK_CPU} \[\|+\] +100% +~?\d+ MHz .*█[\s\S]*WAIT%.*THROT%"),
        ("2", rf"CPU time.*[\s\S]*^ *{spinner.pid} +spinner +~?\d+"),
        ("Tab", rf"\d +{cgroup.name}"),
        ("Right", r"% +~?\d+ .*\[\.\] hot$"),
        ("5", r"No NMIs happened|Handler"),
        ("Tab", r"wanted .* of CPU[\s\S]*LOST%"),
        ("Tab", CPU_TAB),
    ]:
        terminal.press(key)
        # An interval with a skipped sample shows that in place of the keys.
        terminal.wait_for(lambda screen: re.search(wanted, screen, re.M) and screen.splitlines()[23].endswith("q quit"))
    terminal.wait_for(re.compile(r"^Own cost: [\d.]+ [mu]s", re.M).search)


def test_a_symbol_of_usual_length_is_readable_in_80_columns(top, spawn):
    spawn(WORKLOADS / "spin_cxx", 60)
    top("--by", "symbol").wait_for("shapes::Spinner<int>::hot")


def hooks(pid):
    """Whether the process has a hook on context switches, and whether it has a sampler."""
    text = ""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            text += path.read_text()
        except FileNotFoundError:  # closed since it was listed
            pass
    perf_event_program = "prog_type:\t7\n"
    return "sched_switch" in text, perf_event_program in text


def test_only_the_open_tabs_hooks_are_attached(top):
    terminal = top()
    for key, wanted, attached in [
        ("1", CPU_TAB, (True, False)),
        ("2", "PID", (True, False)),
        ("4", "Overhead|Nothing ran", (True, True)),
        ("3", r"Cgroup\b", (True, False)),
        ("5", "No NMIs happened|Handler", (False, False)),
        ("6", "wanted .* of CPU", (True, False)),
    ]:
        terminal.press(key)
        terminal.wait_for(re.compile(wanted).search)
        assert hooks(terminal.pid) == attached, key


@pytest.mark.sanitize
def test_sort_reverse_and_filter(top, named, workloads):
    light = workloads.start("spin", seconds=60, percent=10)
    heavy = named(b"heavy")
    terminal = top("--by", "process", "-p", f"{light.pid},{heavy.pid}")

    def expect(*processes):
        terminal.wait_for(lambda screen: listed_pids(screen) == [each.pid for each in processes])

    expect(heavy, light)
    terminal.press("r")
    expect(light, heavy)
    terminal.press("r")
    for _ in range(8):  # once round the columns
        marked = starred(terminal.wait_for(starred))
        if marked.endswith("PID*"):
            break
        terminal.press("s")
        terminal.wait_for(lambda screen: starred(screen) not in ("", marked))
    expect(*sorted([light, heavy], key=lambda each: each.pid))
    terminal.press("/", "HEAV", "Enter")
    expect(heavy)
    terminal.press("/", "q", "Enter")
    terminal.wait_for("No row matches")
    terminal.press("Escape")
    terminal.wait_for(lambda screen: len(listed_pids(screen)) == 2)


def test_pause_freezes_the_screen(top, named):
    terminal = top("--by", "process")
    terminal.wait_for("PID")
    terminal.press("p")
    frozen = terminal.wait_for("PAUSED")
    named(b"newcomer")
    time.sleep(0.3)
    assert terminal.screen() == frozen
    terminal.press("p")
    assert "PAUSED" not in terminal.wait_for("newcomer")


@pytest.mark.sanitize
def test_drill_from_a_cgroup_to_a_process_to_its_symbols_and_back(top, named, spawn, cgroups):
    cgroup = cgroups.make("drilled")
    inside = named(b"inside", cgroup=cgroup)
    spawn(WORKLOADS / "spin_cxx", 60)
    terminal = top("--by", "cgroup")
    terminal.wait_for(cgroup.name)
    terminal.press("/", "drilled", "Enter", "Enter")
    terminal.wait_for(lambda screen: listed_pids(screen) == [inside.pid])
    terminal.press("Enter")
    screen = terminal.wait_for("[.] hot")
    assert f"{inside.pid} (inside)" in screen and "spin_cxx" not in screen
    terminal.press("Escape")
    terminal.wait_for(f"cgroup {cgroup.name}")
    terminal.press("Escape")
    terminal.wait_for(re.compile(r"Cgroup\b").search)


def test_drilling_into_a_process_that_is_gone(top, named):
    doomed = named(b"doomed")
    terminal = top("--by", "process")
    terminal.press("/", "doomed", "Enter")
    terminal.wait_for(lambda screen: listed_pids(screen) == [doomed.pid])
    terminal.press("p")
    terminal.wait_for("PAUSED")
    doomed.stop()
    terminal.press("Enter")
    terminal.wait_for(f"In process {doomed.pid}")
    terminal.press("Escape")
    terminal.wait_for("PID")
    terminal.press("q")
    assert terminal.wait_for_status() == 0


@pytest.mark.sanitize
def test_help(top):
    terminal = top()
    terminal.wait_for(CPU_TAB)
    terminal.press("?")
    screen = terminal.wait_for("this help")
    assert all(word in screen for word in ("sort", "filter", "pause", "drill", "CORE_BUSY%"))
    terminal.press("x")
    terminal.wait_for(CPU_TAB)


@pytest.mark.sanitize
def test_resizing_down_to_nothing_and_up_again(top):
    terminal = top("--by", "process", size=(20, 5))
    terminal.wait_for("corebusy")
    for size in [(1, 1), (3, 2), (200, 3), (10, 60), (40, 8)]:
        terminal.resize(*size)
        terminal.press("End", "?", "x", "PageUp")
        time.sleep(0.12)  # a refresh at this size
    terminal.resize(132, 50)
    terminal.wait_for(lambda screen: "PID" in screen and screen.splitlines()[49].endswith("q quit"))


@pytest.mark.parametrize("no_color, is_coloured", [("", True), ("1", False)])
def test_no_color(top, named, no_color, is_coloured):
    named(b"spinner")
    screen = top(env={"NO_COLOR": no_color}).wait_for("||||", colours=True)
    assert bool(COLOUR.search(screen)) == is_coloured


@pytest.mark.parametrize("env", [dict(TERM="odd"), dict(TERM=""), dict(TERM="vt100", LC_ALL="C")])
def test_unknown_and_plain_terminals(top, env):
    terminal = top(env=env)
    screen = terminal.wait_for(CPU_TAB)
    assert screen.isascii() == ("LC_ALL" in env) and "??" not in screen
    terminal.press("q")
    assert terminal.wait_for_status() == 0 and terminal.modes_were_restored()


def test_a_dumb_terminal_and_none_at_all_get_the_remedy(top, corebusy):
    terminal = top(env={"TERM": "dumb"}, size=(200, 24))
    assert terminal.wait_for_status() == 1 and terminal.modes_were_restored()
    terminal.wait_for("corebusy stat")
    assert "corebusy stat" in corebusy.run("top", status=1).stderr


@pytest.mark.sanitize
@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_terminal_is_restored(top, ending):
    terminal = top()
    terminal.wait_for(CPU_TAB)
    assert terminal.state("alternate_on") == "1"
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(terminal.pid, ending)
    assert terminal.wait_for_status() == 0 and terminal.modes_were_restored()
    terminal.wait_for(lambda screen: screen.strip() == "before")
    assert (terminal.state("cursor_flag"), terminal.state("keypad_cursor_flag")) == ("1", "0")


def test_the_terminal_is_restored_after_sigquit(top):
    terminal = top()
    terminal.wait_for(CPU_TAB)
    terminal.press("C-\\")
    terminal.wait_for_status()
    assert terminal.modes_were_restored()


def test_a_threshold_is_reported_after_the_screen_is_gone(top):
    terminal = top("-n", 2, "--fail-if", "cpu_percent>=0")
    assert terminal.wait_for_status() == 3
    terminal.wait_for("cpu_percent is")


@pytest.mark.parametrize("prefix", [[], ["env", "--ignore-signal=HUP"]], ids=["default", "nohup"])
def test_a_hang_up_ends_it(cleanup, prefix):
    argv = [*prefix, COREBUSY, "top", "-I", 0.1]
    terminal = BareTerminal(cleanup, argv, ["stdout", "stderr"], env={"TERM": "xterm"})
    wait_until(lambda: "STEAL%" in terminal.written(), timeout=10)
    terminal.hang_up()
    terminal.process.wait(timeout=10).expect()


@pytest.mark.sanitize
def test_odd_names_are_escaped_and_keep_the_columns(top, named):
    names = {name.encode(): name for name in ("日本語", "%s%n")}
    names[b"\x1b]2;x\x07\n\xff"] = r"\x1b]2;x\x07\x0a\xff"
    terminal = top("--by", "process", "-p", ",".join(str(named(name).pid) for name in names))
    screen = terminal.wait_for(lambda screen: all(shown in screen for shown in names.values()))
    # Each of these characters is two cells wide.
    lines = screen.replace("日本語", "123456").splitlines()
    rows = [line for line in lines if re.match(r" *\d+  \S", line)]
    assert len(rows) == 3 and len({line.index(".", 30) for line in rows}) == 1, screen
