"""The flight recorder: `record -o DIR --keep`, and `report DIR`."""

import os
import signal
import time

import pytest
from harness.paths import COREBUSY
from harness.process import run, wait_until

pytestmark = pytest.mark.sanitize


def segments(directory):
    return sorted(directory.glob("segment-????????-*.data"))


@pytest.fixture
def record(corebusy, tmp_path):
    def record(*options, **rest):
        return corebusy.run("record", "-o", tmp_path, "-I", "20ms", "-F", 99, *options, **rest)

    return record


def test_a_flight_recorder_samples_slowly_by_default(corebusy, tmp_path):
    corebusy.run("record", "-o", tmp_path, "--keep", "24h", "-d", 0.1)
    assert corebusy.report("report", tmp_path)["sampling"]["rate_hz"] == 49


def test_keep_holds_the_latest_time_across_restarts(corebusy, record, tmp_path):
    record("--keep", "1h", "-n", 1)
    (oldest,) = segments(tmp_path)
    record("--keep", "0.8s", "-n", 42)
    assert not oldest.exists()
    report = corebusy.report("report", tmp_path, "--by", "time")
    first_s = corebusy.report("report", segments(tmp_path)[0])["duration_s"]
    assert report["duration_s"] - first_s < 0.8 <= report["duration_s"]
    alone = [corebusy.report("report", each) for each in segments(tmp_path)]
    assert report["duration_s"] == pytest.approx(sum(each["duration_s"] for each in alone))
    # Times are printed in whole milliseconds, and the interval after a late one can be shorter.
    rows = report["rows"]
    first, *_, last = (i for i in range(2, len(rows) - 1) if min(rows[i - 1]["duration_s"], rows[i]["duration_s"]) > 0.003)
    limits = ["--from", rows[first]["start_time"], "--to", rows[last - 1]["time"]]
    assert corebusy.report("report", tmp_path, "--by", "time", *limits)["rows"] == rows[first:last]


def test_keep_size_deletes_only_its_own_segments(record, tmp_path):
    record("--keep", "1h", "-d", "20ms")
    (first,) = segments(tmp_path)
    strangers = {"notes.txt": b"x", "corebusy.data": first.read_bytes(), "segment-1-1.data": first.read_bytes()}
    strangers["segment-00000000-1.data"] = b"named alike, but no recording"
    for name, content in strangers.items():
        (tmp_path / name).write_bytes(content)
    (link := tmp_path / "segment-00000000-2.data").symlink_to("corebusy.data")
    record("--keep-size", "32K", "-I", "5ms", "-n", 100)
    assert not first.exists() and link.is_symlink()
    assert {name: (tmp_path / name).read_bytes() for name in strangers} == strangers
    assert 16 * 1024 < sum(each.stat().st_size for each in segments(tmp_path)[2:]) <= 33 * 1024


def test_a_second_recorder_is_refused_and_kill_9_loses_no_finished_interval(corebusy, record, tmp_path):
    options = ["-o", tmp_path, "--keep", "4s", "-I", "50ms", "--format", "json"]
    first = corebusy.start("record", *options)
    assert "another corebusy" in record("--keep", "1s", "-d", "20ms", status=1).stderr
    wait_until(lambda: first.stdout.count("\n") >= 7)
    printed = first.stop(signal.SIGKILL).stdout.count("\n")
    assert len(corebusy.report("report", tmp_path, "--by", "time")["rows"]) >= printed
    record("--keep", "4s", "-d", "20ms")
    assert len(corebusy.report("report", tmp_path, "--by", "time")["rows"]) > printed


def test_after_a_full_disk_the_finished_intervals_open(tmp_path):
    script = """mount -t tmpfs -o size=64k none "$1" || exit
        "$0" record -o "$1" --keep 2s -I 10ms -F 99 --format csv --by socket | wc -l >&2
        "$0" record -o "$1" --keep 2s -d 0.5 -I 10ms
        "$0" report "$1" --by time --format json"""
    result = run("unshare", "-m", "sh", "-c", script, COREBUSY, tmp_path)
    assert result.stderr.count("No space left on device") == 2
    printed = next(int(line) for line in result.stderr.splitlines() if line.isdigit()) - 1
    assert len(result.report["rows"]) >= printed > 5


def test_restarts_with_other_events_keep_each_count_under_its_name(corebusy, record, tmp_path):
    def counts(path, *options):
        report = corebusy.report("report", path, "--view", "stat", *options)
        return {event["name"]: event["count"] for event in report["events"]}, report

    record("--keep", "1h", "-d", 0.1, "-e", "page-faults,context-switches", "-g")
    record("--keep", "1h", "-d", 0.1, "-e", "context-switches,cpu-migrations")
    (first, _), (second, _) = map(counts, segments(tmp_path))
    both, report = counts(tmp_path)
    assert both == {"context-switches": first["context-switches"] + second["context-switches"]}
    assert "only part of this time" in report["unavailable"]["page-faults"]
    assert sum("nothing was recorded" in why for why in report["unavailable"].values()) == 1
    assert counts(tmp_path, "--from", "-50ms")[0].keys() == second.keys()
    assert "no stacks for all of this time" in corebusy.run("report", tmp_path, "-g", status=1).stderr
    corebusy.run("report", tmp_path, "-g", "--to", "50ms")


def test_restarts_with_another_target_are_not_added_up(corebusy, record, tmp_path):
    record("--keep", "1h", "-d", "40ms")
    record("--keep", "1h", "-d", "40ms", "-p", os.getpid())
    *_, start, _, _, end = corebusy.run("report", tmp_path, status=1).stderr.split()
    corebusy.run("report", tmp_path, "--from", start)
    corebusy.run("report", tmp_path, "--to", end)


def test_a_damaged_segment_does_not_hide_the_others(corebusy, record, tmp_path):
    record("--keep", "1.6s", "-I", "0.11s", "-n", 4)
    whole = corebusy.report("report", tmp_path)["duration_s"]
    first, second, *_ = segments(tmp_path)
    lost = sum(corebusy.report("report", each)["duration_s"] for each in (first, second))
    first.write_bytes(bytes(100))
    second.write_bytes(b"")
    result = corebusy.run("report", tmp_path, "--format", "json")
    assert result.report["duration_s"] == pytest.approx(whole - lost) and first.name in result.stderr


def test_an_outage_does_not_age_what_led_up_to_it(corebusy, record, tmp_path):
    record("--keep", "1h", "-d", 0.1)
    (old,) = segments(tmp_path)
    week_ago = time.time() - 7 * 86400
    old = old.rename(tmp_path / f"segment-00000001-{week_ago * 1000:.0f}.data")
    os.utime(old, (week_ago + 60, week_ago + 60))
    record("--keep", "1h", "-d", 0.1)
    assert old.exists()


@pytest.mark.parametrize(
    "options, status, words",
    [
        (["--keep", "1h"], 2, "name it with -o"),
        (["-o", "new", "--keep-size", "lots"], 2, "like 500M"),
        (["-o", "new", "--keep-size", "5"], 2, "16K or more"),
        (["-o", "file", "--keep", "1h"], 1, "names a directory"),
        (["-o", "."], 1, "--keep"),
    ],
)
def test_bad_usage_touches_nothing(corebusy, tmp_path, options, status, words):
    (tmp_path / "file").write_text("kept")
    assert words in corebusy.run("record", "-d", "20ms", *options, status=status, cwd=tmp_path).stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == ["kept"]
