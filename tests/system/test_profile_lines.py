"""Source lines and inlined functions, from each place and form that DWARF comes in."""

import csv
import io
import random
import re

import pytest
from harness.confinement import with_private_mounts
from harness.pprof import top
from harness.process import run
from harness.profiles import folded_stacks, share, values
from harness.sources import SOURCE, build_inlined, marked_line
from pytest import approx

INLINED_CHAIN = ("app::scan", "app::hash_[i]", "app::mix_[i]")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_inlined(tmp_path_factory.mktemp("lines"))


def assert_has_lines(report):
    assert report["rows"][0]["line"] == marked_line("mix")
    assert share(report, line=marked_line("mix")) + share(report, line=marked_line("print")) > 90


def lines_of(corebusy, *argv, **options):
    return corebusy.report("profile", "--by=line", "--", *argv, **options)


@pytest.mark.sanitize
def test_a_recording_needs_nothing_else(corebusy, tmp_path):
    program, data = build_inlined(tmp_path), tmp_path / "data"
    corebusy.run("record", "-g", "-o", data, "--", program, 400)
    program.unlink()
    report = corebusy.report("report", data, "--by=symbol,line")
    assert_has_lines(report)
    assert share(report, symbol="app::scan", line=marked_line("mix")) == approx(75, abs=12)
    stacks = folded_stacks(corebusy.run("report", data, "--format=folded").stdout)
    in_chain = sum(time for stack, time in stacks.items() if stack[-3:] == INLINED_CHAIN)
    assert in_chain / sum(stacks.values()) == approx(0.75, abs=0.12)
    rows = {each["symbol"]: each for each in corebusy.report("report", data, "-g")["rows"]}
    assert rows["app::mix"]["inclusive_percent"] == approx(rows["app::scan"]["overhead_percent"], abs=2)
    corebusy.run("report", data, "-o", tmp_path / "app.pprof")
    by_line = top(tmp_path / "app.pprof", "-lines")
    assert next(iter(by_line)) == f"app::mix {SOURCE.parent}/{marked_line('mix')} (inline)"
    assert f"app::scan {SOURCE.parent}/{marked_line('scan')}" in by_line


@pytest.mark.parametrize(
    "compiler, flags",
    [("g++", ["-gdwarf-4", "-no-pie"]), ("g++", ["-gz=zlib", "-flto"]), ("clang++", []),
     ("g++", ["-Wl,--compress-debug-sections=zstd"]), ("g++", ["-gz=zlib-gnu"])],
    ids=str,
)
def test_each_form_of_dwarf(corebusy, tmp_path, compiler, flags):
    assert_has_lines(lines_of(corebusy, build_inlined(tmp_path, *flags, compiler=compiler), 600))


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug"])
@pytest.mark.parametrize("mount", ["root", "other"])
def test_a_compressed_debug_file(corebusy, program, tmp_path, strip, mount):
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, tmp_path / "app.debug")
    run("objcopy", strip, "--add-gnu-debuglink=app.debug", program, "app", cwd=tmp_path)
    (tmp_path / "other").mkdir()
    elsewhere = with_private_mounts("mount -t tmpfs none other; cp app app.debug other")
    argv = ["./app"] if mount == "root" else [*elsewhere, "other/app"]
    report = corebusy.report("profile", "--by=dso,line", "--", *argv, 300, cwd=tmp_path)
    assert report["rows"][0]["line"] == marked_line("mix")


def test_names_that_dwz_moved_to_a_shared_file(corebusy, tmp_path):
    program, shared = build_inlined(tmp_path), tmp_path / "shared.debug"
    run("cp", program, tmp_path / "twin")
    run("dwz", "-m", shared, "-M", shared, program, tmp_path / "twin")
    shared.chmod(0o644)
    assert b"\0mix\0" not in program.read_bytes()
    stacks = folded_stacks(corebusy.run("profile", "-g", "--format=folded", "-o", "-", "--", program, 200).stdout)
    assert any(stack[-3:] == INLINED_CHAIN for stack in stacks)


@pytest.mark.sanitize
def test_each_sample_has_the_addresses_and_lines_that_addr2line_gives(corebusy, program, tmp_path):
    data = tmp_path / "data"
    corebusy.run("record", "-g", "--samples", "-o", data, "--", program, 400)
    rows = [each for report in corebusy.reports("report", data, "-D", "-g") for each in report["rows"]]
    lines = {}
    for stack in (each["stack"] for each in rows):
        own = [frame for frame in stack if frame["dso"] == program.name and frame["line"]]
        for address in {frame["address"] for frame in own}:
            lines[address] = list(dict.fromkeys(frame["line"] for frame in own if frame["address"] == address))
    assert len(lines) >= 5 and max(map(len, lines.values())) == 3
    for address, ours in lines.items():  # this program's offsets are its addresses
        assert ours == re.findall(r"[^/\n]+:\d+", run("addr2line", "-i", "-e", program, address).stdout)
    table = corebusy.run("report", data, "-D", "-g").stdout
    assert re.search(rf"^ +0x[0-9a-f]+  app::mix \(inlined\) {marked_line('mix')} \(inlined\)$", table, re.M)
    flat = csv.DictReader(io.StringIO(corebusy.run("report", data, "-D", "-g", "--format=csv").stdout))
    assert any(re.search(r"app::scan@0x\w+;app::planner@0x\w+;.*main@", each["stack"]) for each in flat)


def test_only_a_run_that_needs_lines_starts_their_reader(corebusy, program, tmp_path):
    def starts_reader(*options):
        trace = ["strace", "-f", "-e", "trace=prctl", "-o", tmp_path / "trace"]
        corebusy.run(*options, "-o", "/dev/null", "--", program, 20, prefix=trace)
        return "corebusy-lines" in (tmp_path / "trace").read_text()

    assert starts_reader("profile", "-g") and starts_reader("record", "--lines")
    assert not any(starts_reader(*args) for args in (["profile"], ["record"], ["profile", "-g", "--no-lines"]))


def test_a_recording_without_lines_says_how_to_get_them(corebusy, tmp_path):
    corebusy.run("record", "-o", tmp_path / "data", "--", "true")
    assert "--lines" in corebusy.run("report", tmp_path / "data", "--by=line", status=1).stderr


def test_code_without_dwarf_has_no_line(corebusy, program, tmp_path):
    run("objcopy", "--strip-debug", program, tmp_path / "bare")
    report = corebusy.report("profile", "--by=dso,line", "--", tmp_path / "bare", 20)
    assert {each["line"] for each in report["rows"] if each["dso"] == "bare"} == {"[unknown]"}


def with_section(program, target, name, change):
    """A copy of the program in which `change` has rewritten a section's bytes in place."""
    found = re.search(rf"{name} +PROGBITS +\w+ (\w+) (\w+)", run("readelf", "-SW", program).stdout)
    start, size = (int(number, 16) for number in found.groups())
    content = bytearray(program.read_bytes())
    change(memoryview(content)[start : start + size])
    target.write_bytes(content)
    target.chmod(0o755)
    return target


@pytest.mark.sanitize
def test_damaged_dwarf_costs_only_its_own_lines(corebusy, program, tmp_path):
    chance = random.Random(1)

    def damage(section):
        for _ in range(len(section) // 50):
            section[chance.randrange(len(section))] = chance.randrange(256)

    def claim_to_be_huge(section):
        section[8:16] = (1 << 40).to_bytes(8, "little")

    names = [".debug_info", ".debug_abbrev", ".debug_line", ".debug_aranges"] * 2
    bad = [with_section(program, tmp_path / f"bad{n}", name, damage) for n, name in enumerate(names)]
    run("objcopy", "--compress-debug-sections=zstd", program, tmp_path / "packed")
    bad.append(with_section(tmp_path / "packed", tmp_path / "huge", ".debug_info", claim_to_be_huge))
    script = 'for each; do "$each" 40; done'
    report = corebusy.report("profile", "--by=dso,symbol,line", "--", "sh", "-c", script, "sh", *bad, program)
    assert values(report, "dso") >= {each.name for each in bad}
    assert share(report, dso=program.name, line=marked_line("mix")) > 0
    assert share(report, dso="huge", symbol="app::scan", line="[unknown]") > 0
    assert "huge" in report["unavailable"]["source lines"]


def test_a_table_says_how_to_get_lines_and_names(corebusy, program, tmp_path):
    run("objcopy", "--strip-all", program, tmp_path / "bare")
    bare, whole = (corebusy.run("profile", "--by=symbol,line", "--", each, 50).stderr for each in (tmp_path / "bare", program))
    for remedy in ("build with -g", "debug symbols"):
        assert remedy in " ".join(bare.split()) and remedy not in " ".join(whole.split())


RUST = """fn main() {
    let mut sum = std::env::args().count() as u64;
    for i in 0..200_000_000u64 { sum = sum.wrapping_mul(sum | 1).rotate_left(7).wrapping_add(i); }
    std::process::exit((sum == 1) as i32);
}
"""


def test_code_inlined_from_the_standard_library_counts_for_its_callers_line(corebusy, tmp_path):
    (tmp_path / "hot.rs").write_text(RUST)
    run("/usr/bin/rustc", "-O", "-g", "hot.rs", cwd=tmp_path)
    assert share(lines_of(corebusy, tmp_path / "hot"), line="hot.rs:3") > 90
