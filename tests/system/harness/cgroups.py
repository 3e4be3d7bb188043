"""Makes cgroups for a test, and removes them."""

import contextlib
import errno
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from .process import wait_until


def _mount_point(controller):
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, path, kind, options, *_ = line.split()
        is_v1_match = kind == "cgroup" and controller in options.split(",")
        if is_v1_match or (kind == "cgroup2" and controller is None):
            return Path(path)
    pytest.skip(f"no cgroup {f'v1 {controller}' if controller else 'v2'} hierarchy is mounted")


@dataclass
class Cgroup:
    path: Path  # in the file system
    name: str  # below the hierarchy's root, with a leading slash

    def add(self, pid):
        (self.path / "cgroup.procs").write_text(str(pid))

    def cpu_seconds(self):
        """The kernel's own account, on v2 or a v1 cpuacct hierarchy."""
        if (usage := self.path / "cpuacct.usage").exists():
            return int(usage.read_text()) / 1e9
        stat = dict(line.split() for line in (self.path / "cpu.stat").read_text().splitlines())
        return int(stat["usage_usec"]) / 1e6

    def remove(self):
        """Kills what runs in it, and removes it with its descendants."""
        for path, _, _ in os.walk(self.path, topdown=False):
            wait_until(lambda: _try_to_remove(Path(path)))


def _try_to_remove(path):
    for pid in (path / "cgroup.procs").read_text().split():
        # A process outside our PID namespace is listed as 0, which would mean our own group.
        if int(pid) > 0:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
    try:
        path.rmdir()
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
    return not path.exists()


class Cgroups:
    def __init__(self, cleanup):
        self._cleanup = cleanup

    def make(self, name, v1=None):
        """Makes /corebusy-test-PID/name on v2, or on the v1 hierarchy of a controller: v1="cpu"."""
        mount = _mount_point(v1)
        parent = mount
        for part in [f"corebusy-test-{os.getpid()}", *name.split("/")]:
            cgroup = Cgroup(parent / part, f"/{(parent / part).relative_to(mount)}")
            if not cgroup.path.exists():
                cgroup.path.mkdir()
                self._cleanup.callback(cgroup.remove)
                if v1 == "cpuset":  # It takes no task until it has CPUs and memory.
                    for setting in ("cpuset.cpus", "cpuset.mems"):
                        (cgroup.path / setting).write_text((parent / setting).read_text())
            parent = cgroup.path
        return cgroup
