"""Terminals to run a program in: tmux to read its screen, a bare one to read its bytes."""

import contextlib
import os
import shlex
import termios
import time

from .process import SANITIZER_OPTIONS, Process, run, wait_until

# The trap keeps the shell alive through Ctrl-C. The files tell a test what happened.
_SCRIPT = """trap : INT QUIT; ulimit -c 0; echo before; stty -g >modes-before
sh -c 'echo $$ >pid; exec "$@"' sh "$@"
echo $? >ended; stty -g >modes-after; mv ended status; exec sleep 600"""


class Tmux:
    """One program in a tmux server of its own, which keeps its files in `directory`."""

    def __init__(self, directory, argv, *, size=(80, 24), env=None):
        self._directory = directory
        variables = SANITIZER_OPTIONS | {"LC_ALL": "C.UTF-8", "NO_COLOR": ""} | (env or {})
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = shlex.join(["env", *settings, "sh", "-c", _SCRIPT, "sh", *map(str, argv)])
        self._tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", directory, command)

    def _tmux(self, *args):
        socket = self._directory / "tmux"
        return run("tmux", "-u", "-S", socket, "-f", "/dev/null", *args).stdout

    def _read(self, name):
        path = self._directory / name
        return wait_until(lambda: path.exists() and path.read_text(), timeout=20)

    @property
    def pid(self):
        return int(self._read("pid"))

    def screen(self, *, colours=False):
        return self._tmux("capture-pane", "-p", *["-e"] * colours)

    def wait_for(self, wanted, **options):
        """Returns the screen once it holds this text, or this function accepts it."""
        accepts = wanted if callable(wanted) else lambda screen: wanted in screen
        deadline = time.monotonic() + 10
        while not accepts(screen := self.screen(**options)):
            assert time.monotonic() < deadline, f"waited in vain for {wanted!r}:\n{screen}"
            time.sleep(0.02)
        return screen

    def press(self, *keys):
        """By tmux's names. Any other word is typed."""
        self._tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self._tmux("resize-window", "-x", columns, "-y", lines)

    def state(self, name):
        return self._tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait_for_status(self):
        return int(self._read("status"))

    def modes_were_restored(self):
        return self._read("modes-before") == self._read("modes-after")

    def close(self):
        self._tmux("kill-server")


class BareTerminal:
    """Gives a program a controlling terminal, as stdin and as the named streams."""

    def __init__(self, cleanup, argv, streams, **options):
        master, slave = os.openpty()
        os.set_blocking(master, False)
        self._master = cleanup.enter_context(open(master, "rb", buffering=0))
        self._written = b""
        termios.tcsetwinsize(slave, (24, 80))
        with open(slave, "wb"):
            files = dict.fromkeys(["stdin", *streams], slave)
            # A session leader takes over the first terminal that it opens.
            take_over = ["sh", "-c", 'exec "$@" <"$0"', os.ttyname(slave)]
            self.process = cleanup.enter_context(Process([*take_over, *argv], **files, **options))

    def written(self):
        with contextlib.suppress(OSError):  # once the program has closed its end
            while data := self._master.read(65536):
                self._written += data
        return self._written.decode(errors="replace")

    def hang_up(self):
        self._master.close()
