"""Pipes, sockets and terminals whose reader is the test, so that it can stop reading."""

import contextlib
import os
import select
import socket
import termios
import time

KINDS = ["pipe", "socket", "pty"]


class Stream:
    """Give `writer` to a program."""

    def __init__(self, cleanup, kind):
        if kind == "socket":
            ends = socket.socketpair()
            ends[1].setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8192)
            self.reader, self.writer = (end.detach() for end in ends)
        else:
            self.reader, self.writer = os.pipe() if kind == "pipe" else os.openpty()
        if kind == "pty":
            termios.tcsetwinsize(self.writer, (24, 80))
        cleanup.callback(os.close, self.reader)
        cleanup.callback(os.close, self.writer)

    def fill(self):
        """Leaves no room for another byte."""
        os.set_blocking(self.writer, False)
        for _ in range(3):  # a terminal moves its bytes on in the background
            for size in (4096, 1):
                with contextlib.suppress(BlockingIOError):
                    while True:
                        os.write(self.writer, b"\n" * size)
            time.sleep(0.01)
        os.set_blocking(self.writer, True)
        return self

    def read(self, size=1 << 16, timeout=0.1):
        return os.read(self.reader, size) if select.select([self.reader], [], [], timeout)[0] else b""
