"""A child process that cannot outlive its test."""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import tempfile
import time

from .output import Result, decode

TIMEOUT_S = 60
# A status of its own, so that a sanitizer's finding never passes for an expected failure.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def wait_until(condition, timeout=TIMEOUT_S):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s"
        time.sleep(0.01)
    return value


def _contents(file):
    return decode(os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0))


class Process:
    """Runs argv in its own process group. Output goes to files, so it never blocks.

    cpu pins it, cgroup places it, env adds variables, and the rest goes to Popen.
    """

    def __init__(self, argv, *, cpu=None, cgroup=None, env=None, **popen):
        def place():
            # Under nohup or in a shell's background, they would be inherited as ignored.
            for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
                signal.signal(number, signal.SIG_DFL)
            if cgroup is not None:
                cgroup.add(os.getpid())
            if cpu is not None:
                os.sched_setaffinity(0, {cpu})

        self._stdout, self._stderr = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        streams = dict(stdin=subprocess.DEVNULL, stdout=self._stdout, stderr=self._stderr)
        self.popen = subprocess.Popen(
            [arg if isinstance(arg, bytes) else str(arg) for arg in argv],
            env=os.environ | SANITIZER_OPTIONS | (env or {}),
            preexec_fn=place,
            start_new_session=True,
            **streams | popen,
        )
        self.pid = self.popen.pid

    @classmethod
    def when_ready(cls, argv_for_fd, **options):
        """Starts argv_for_fd(fd), and returns once the program has written to that descriptor."""
        reader, writer = os.pipe()
        with open(reader, "rb", buffering=0) as ready:
            with open(writer, "wb"):
                process = cls(argv_for_fd(writer), pass_fds=[writer], **options)
            if not (select.select([ready], [], [], TIMEOUT_S)[0] and ready.read(1)):
                with process:
                    raise AssertionError(f"never became ready:\n{process.stderr}")
        return process

    @property
    def stdout(self):
        """What it has printed so far."""
        return _contents(self._stdout)

    @property
    def stderr(self):
        return _contents(self._stderr)

    def send_signal(self, number):
        self.popen.send_signal(number)

    def wait(self, timeout=TIMEOUT_S):
        """The status is -N if signal N killed it."""
        return Result(self.popen.wait(timeout), self.stdout, self.stderr)

    def stop(self, number=signal.SIGINT):
        self.send_signal(number)
        return self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.wait()
        self._stdout.close()
        self._stderr.close()


def run(*argv, status=0, timeout=TIMEOUT_S, **options):
    """Runs any program to its end and checks its status, unless that is None."""
    with Process(argv, **options) as process:
        result = process.wait(timeout)
    return result if status is None else result.expect(status)


def while_parent_is_stopped(argv):
    """A command that keeps the corebusy that wraps it from running until argv has ended."""
    return ["sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh", *argv]


@contextlib.contextmanager
def first_thread_stopped(pid):
    """Stops that thread alone, which no signal can do."""
    seize, interrupt, detach = 0x4206, 0x4207, 17

    def ptrace(request):
        assert ctypes.CDLL(None).ptrace(request, pid, None, None) == 0

    ptrace(seize)
    ptrace(interrupt)
    os.waitpid(pid, 0)
    try:
        yield
    finally:
        ptrace(detach)
