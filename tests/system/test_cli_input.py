"""Bad input gets one message with the remedy; sloppy input is understood."""

import shlex

import pytest

from harness.figures import complaint
from harness.machine import CPUS

pytestmark = pytest.mark.sanitize

BAD_USAGE = {
    "-C ''": "empty", "-C x": "0-3,8", "-C 1-0": "backwards", "-C 0-": "0-3,8", "-C=-1": "0-3,8",
    "-C 4000": "online", "-C 0-99999999999999999999": "0-3,8",
    "-d ''": "empty", "-d 0": "1ms", "-d -1": "250ms", "-d nan": "250ms", "-d 1,5": "1.5s",
    "-d 5x": "250ms", "-d 99999999999999h": "1ms", "-I 0.5ms": "1ms", "-d": "--help",
    "-n 0": "whole number", "-n 1.5": "whole number", "--top -1": "whole number",
    "--max-keys 0": "whole number", "-r 3": "--", "-r 2 -I 1 -- true": "-I",
    "--by nothing": "socket", "--by symbol": "socket", "--by cpu,process": "socket",
    "--columns frequency": "freq_mhz", "--sort nothing": "freq_mhz", "--sort cpu:up": "asc",
    "--format xml": "json", "--format svg": "json", "-x ''": "empty", "-x, --format json": "--format",
    "-e nothing": "cycles", "-e ''": "empty", "-e cycles:z": ":u", "-e msr/tsc": "msr/tsc/",
    "-e software/config=x/": "number", "--counter cycles": "ROLE=EVENT",
    "--counter speed=cycles": "aperf", "--counter cycles=nothing": "unknown event",
    "-p ''": "empty", "-p 0": "1234", "-p init": "1234", "-G ''": "empty", "-o ''": "empty", "--ready-fd 99": "not open",
    "-G /no/such/cgroup": "one directory below", "-G / -G /a": "--by cgroup",
    "diff a b c": "two", "-t x": "1234", "--delay -1": "250ms", "-a -p": "-p needs a value",
    "--fail-if 'freq_mhz<2.8GHz'": "plain number", "--fail-if 'freq_mhz<1 || nmi_count>0'": "of its own",
    "--fail-if 'switches>1'": "context-switches",
    "--nothing": "--help", "stats": "--help", "stat ./nothing 1": "no program", "--": "program",
    "-d x -- true": "250ms", "check -- true": "--", "check -d 1": "--help",
}


@pytest.mark.parametrize("typed", BAD_USAGE)
def test_bad_usage(corebusy, typed):
    assert BAD_USAGE[typed] in complaint(corebusy.run(*shlex.split(typed), status=2))


@pytest.mark.parametrize("typed, named", [
    ("-p 4194304", "4194304"),
    ("-o /no/such/directory/out", "/no/such/directory/out"),
    ("--btf /no/such/file", "/no/such/file"),
    ("--counter cycles=no_such_pmu/event=1/", "no_such_pmu"),
])
def test_what_does_not_exist_is_named(corebusy, typed, named):
    assert named in complaint(corebusy.run(*typed.split(), status=1))


def test_message_does_not_pass_control_codes_on(corebusy):
    assert "\x1b" not in complaint(corebusy.run("-d", "\x1b[2J\n", status=2))


def test_mistake_neither_runs_the_command_nor_empties_the_output(corebusy, tmp_path):
    output = tmp_path / "earlier"
    output.write_text("kept")
    corebusy.run("--sort=nothing", "-o", output, "--", "touch", tmp_path / "ran", status=2)
    assert output.read_text() == "kept" and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("duration", ["20ms", "0.02", ".02s", " 20 MS ", "20000us"])
def test_durations(corebusy, duration):
    assert 0.019 < corebusy.report("-d", duration)["duration_s"] < 0.5


def test_case_spaces_and_repeats_are_forgiven(corebusy):
    first, last = CPUS[0], CPUS[-1]
    report = corebusy.report("STAT", "-d10ms", "-C", f" {last}, {first},{first} ,", "--by", " CPU",
                             "-e", "Page-Faults, cs,", "--columns", "CPU%, Freq_MHz", "--sort= CPU:ASC")
    assert [each["cpu"] for each in report["rows"]] == [first, last]
    assert report["events"][0]["name"] == "page-faults" and len(report["events"]) == 2
    assert {"cpu_percent", "freq_mhz"} <= report["total"].keys()


def test_event_given_twice_makes_no_duplicate_field(corebusy):
    header = corebusy.run("-d10ms", "-e", "page-faults,page-faults", "--columns=cpu_percent,CPU%,page-faults",
                          "--format=csv").stdout.splitlines()[0].split(",")
    assert len(set(header)) == len(header)


@pytest.mark.parametrize("typed", ["--help", "-h", "help", "stat --help", "help stat", "check -h"])
def test_help_has_examples(corebusy, typed):
    result = corebusy.run(*typed.split())
    assert "Examples:" in result.stdout and result.stderr == ""


def test_the_verifiers_log_needs_verbose(corebusy):
    assert corebusy.run("-d10ms").stderr == ""
    assert "processed" in corebusy.run("-d10ms", "--verbose").stderr


@pytest.mark.parametrize("args, name, start", [
    ("stat", "out.JSON", '{"schema"'), ("stat", "out.csv", "time,"), ("profile", "out.svg", "<?xml"),
    ("stat --format csv", "out.json", "time,"), ("stat", "out.txt", f"{len(CPUS)} CPUs"),
])
def test_extension_chooses_the_format(corebusy, tmp_path, args, name, start):
    corebusy.run(*args.split(), "-d10ms", "-o", tmp_path / name)
    assert (tmp_path / name).read_text().startswith(start)


def test_everyday_words_for_keys(corebusy):
    assert corebusy.report("profile", "-d10ms", "--by=Container,function")["by"] == ["cgroup", "symbol"]


def test_interval_in_perfs_unit_gets_a_hint(corebusy):
    assert "-I 1000ms" in corebusy.run("-I", 1000, "-d10ms").stderr
