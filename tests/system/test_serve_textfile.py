"""`serve --textfile`: the file is always whole, readable and honest about its age."""

import os
import signal
import stat
import time
from pathlib import Path

import pytest
from pytest import approx

from harness.metrics import Metrics
from harness.process import wait_until


@pytest.fixture
def textfile(tmp_path):
    return tmp_path / "corebusy.prom"


@pytest.mark.sanitize
def test_is_whole_at_every_moment_and_after_a_kill(corebusy, textfile):
    server = corebusy.start("serve", "--textfile", textfile, "-I", "5ms")
    versions = [Metrics(textfile.read_bytes())]

    def has_seen_enough():
        for _ in range(20):
            assert list(textfile.parent.glob("*.prom")) == [textfile]
            if (text := textfile.read_text()) != versions[-1].text:
                versions.append(Metrics(text))
        return len(versions) > 50

    wait_until(has_seen_enough)
    server.stop(signal.SIGKILL)
    versions.append(Metrics(textfile.read_bytes()))
    for earlier, later in zip(versions, versions[1:]):
        later.assert_follows(earlier)
        assert later.read_at >= earlier.read_at


@pytest.mark.sanitize
def test_is_replaced_and_readable_whatever_the_umask(corebusy, textfile):
    textfile.write_text("old\n")
    with textfile.open() as reader:
        corebusy.run("serve", "--textfile", textfile, "-I", "50ms", "-n", 2, umask=0o077)
        assert reader.read() == "old\n"
    assert stat.S_IMODE(textfile.stat().st_mode) == 0o644
    assert list(textfile.parent.iterdir()) == [textfile]
    assert Metrics(textfile.read_bytes()).read_at == approx(time.time(), abs=5)


@pytest.mark.sanitize
def test_sigterm_leaves_the_last_figures(corebusy, textfile):
    server = corebusy.start("serve", "--textfile", textfile, "-I", "1h")
    first = Metrics(textfile.read_bytes())
    server.stop(signal.SIGTERM).expect(0)
    assert Metrics(textfile.read_bytes()).read_at > first.read_at


def test_full_disk_keeps_the_last_file_until_there_is_room(corebusy, tmp_path):
    size = 256 * 1024 + 4096 * os.cpu_count()
    mount = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", mount, tmp_path]
    server = corebusy.start("serve", "--textfile", tmp_path / "a.prom", "-I", "20ms", prefix=prefix)
    disk = Path(f"/proc/{server.pid}/root{tmp_path}")

    def is_full():
        with open(disk / "filler", "ab", buffering=0) as filler, pytest.raises(OSError):
            while True:
                filler.write(bytes(size))
        return "No space left" in server.stderr

    wait_until(is_full)
    stale = Metrics((disk / "a.prom").read_bytes())
    time.sleep(0.2)
    assert Metrics((disk / "a.prom").read_bytes()).read_at == stale.read_at
    assert server.stderr.count("No space left") == 1

    (disk / "filler").unlink()
    wait_until(lambda: "up to date again" in server.stderr)
    Metrics((disk / "a.prom").read_bytes()).assert_follows(stale)
    wait_until(lambda: os.listdir(disk) == ["a.prom"], 5)
    server.stop().expect(0)


@pytest.mark.sanitize
def test_ending_with_a_stale_file_is_a_failure(corebusy, tmp_path):
    (tmp_path / "here").mkdir()
    server = corebusy.start("serve", "--textfile", tmp_path / "here/a.prom", "-I", "1h")
    (tmp_path / "here").rename(tmp_path / "gone")
    assert "here/a.prom" in server.stop().expect(1).stderr


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["missing/a.prom", "folder", "fifo"])
def test_unusable_path_fails_at_once_and_is_left_alone(corebusy, tmp_path, name):
    """The FIFO stands for any special file: root must not rename a file over /dev/stdout."""
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "fifo")
    result = corebusy.run("serve", "--textfile", tmp_path / name, "-d", "10ms", status=1, timeout=10)
    assert name in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["fifo", "folder"] and (tmp_path / "fifo").is_fifo()
