"""Finds and starts corebusy, the workloads and the peers."""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

Argv = list[str]
Figures = dict[str, float]

BUILD = Path(os.environ["COREBUSY_BUILD"])
CPUS = sorted(os.sched_getaffinity(0))
# Events that both tools can count on any machine.
EVENTS = "cpu-clock,context-switches,cpu-migrations,page-faults"


def corebusy(arguments: str) -> Argv:
    return [str(BUILD / "corebusy"), *arguments.split()]


def workload(arguments: str) -> Argv:
    return [str(BUILD / "workloads/workload"), *arguments.split()]


def pinned(argv: Argv, cpu: int = CPUS[-1]) -> Argv:
    return ["taskset", "-c", str(cpu), *argv]


def output_of(argv: Argv) -> str:
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{argv} ended with status {done.returncode}: {done.stderr}")
    return done.stdout


def figures_in(output: str) -> Figures:
    """The JSON line that a workload printed."""
    return dict(json.loads(next(line for line in output.splitlines() if line.startswith("{"))))


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("a program did not become ready")
        time.sleep(0.02)


@contextlib.contextmanager
def running(argv: Argv, signals_ready: bool = False) -> Iterator[int]:
    """Keeps a program running, and gives its PID. It is an error for it to end by itself.

    With signals_ready, waits until it has written to descriptor 0.
    """
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as ready:
        with open(writer, "wb"):
            stdin = writer if signals_ready else subprocess.DEVNULL
            process = subprocess.Popen(
                argv, stdin=stdin, stdout=subprocess.DEVNULL, start_new_session=True
            )
        try:
            if signals_ready and not ready.read(1):
                raise RuntimeError(f"{argv} never became ready")
            yield process.pid
            if process.poll() is not None:
                raise RuntimeError(f"{argv} ended early with status {process.returncode}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def measuring(arguments: str) -> contextlib.AbstractContextManager[int]:
    """Keeps corebusy running, from the moment it measures."""
    return running(corebusy(f"{arguments} --ready-fd 0"), signals_ready=True)


def least_hooks(tracepoints: str) -> contextlib.AbstractContextManager[int]:
    """Keeps hooks there that only read the clock: the floor under any tool that times them."""
    return running(workload(f"clock-hooks on={tracepoints} ready=0"), signals_ready=True)
