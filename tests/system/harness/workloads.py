"""Runs the programs of tests/workloads. `workload` without arguments lists its commands."""

import os
from pathlib import Path

from .paths import WORKLOADS
from .process import Process

# The CPU to pin work to: the last, because the first takes most interrupts.
WORK_CPU = max(os.sched_getaffinity(0))


class Workloads:
    def __init__(self, cleanup):
        self._cleanup = cleanup

    @staticmethod
    def argv(command, **settings):
        """For wrapping: corebusy.run("--", *workloads.argv("spin", seconds=0.5))."""
        return [WORKLOADS / "workload", command, *(f"{k}={v}" for k, v in settings.items())]

    def start(self, command, *, cpu=None, cgroup=None, **settings):
        """Returns the Process once it is at work. It is killed when the test ends."""
        process = Process.when_ready(
            lambda fd: self.argv(command, ready=fd, **settings), cpu=cpu, cgroup=cgroup
        )
        if command == "jit":
            self._cleanup.callback(Path(f"/tmp/perf-{process.pid}.map").unlink, missing_ok=True)
        return self._cleanup.enter_context(process)

    def run(self, command, **settings):
        """Runs to the end, and returns the workload's own measurements."""
        return self.start(command, **settings).wait().measured
