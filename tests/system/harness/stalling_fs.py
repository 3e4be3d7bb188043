"""A FUSE file system that hangs on demand, as a server that has stopped answering does.

It shows one flat directory of real files. It ignores the kernel's requests to interrupt a call,
so that not even SIGKILL frees a caller. This file is also the server's program.
"""

import ctypes
import errno
import os
import select
import struct
import sys
import time
from pathlib import Path

CALLS = {1: "lookup", 3: "getattr", 4: "setattr", 10: "unlink", 12: "rename", 14: "open", 15: "read",
         16: "write", 17: "statfs", 18: "release", 25: "flush", 26: "init", 35: "create"}
UNANSWERED = {2, 36, 42}  # forget, interrupt, batch forget


class StallingFs:
    """Files below `path` are kept in `store`. The mount is in a namespace of the server's own."""

    def __init__(self, spawn, directory):
        self.store, self._stalls = directory / "store", directory / "stalls"
        for folder in (self.store, self._stalls, directory / "mount"):
            folder.mkdir()
        self._server = spawn("unshare", "--mount", "--propagation=private", sys.executable, "-SB", __file__,
                             directory)
        self.path = Path(f"/proc/{self._server.pid}/root{directory}/mount")
        self._wait_for("mounted")

    def _wait_for(self, word):
        deadline = time.monotonic() + 20
        while word not in self._server.stdout:
            assert time.monotonic() < deadline, f"never {word}:\n{self._server.stderr}"
            time.sleep(0.01)

    def stall(self, *calls):
        """With no names, every call."""
        for call in calls or CALLS.values():
            (self._stalls / call).touch()

    def wait_for_caller(self):
        self._wait_for("holding")

    def resume(self):
        for call in self._stalls.iterdir():
            call.unlink()


class Server:
    def __init__(self, store):
        os.chdir(store)
        self._files = {1: os.open(".", os.O_RDONLY)}  # by node

    def _attributes(self, node):
        status = os.fstat(self._files[node])
        return struct.pack("6Q10I", node, status.st_size, *[0] * 7, status.st_mode, 1, *[0] * 5)

    def _entry(self, name, flags=0, mode=0):
        file = os.open(name.split(b"\0")[0], os.O_RDWR | flags, mode)
        node = os.fstat(file).st_ino + 1
        if self._files.setdefault(node, file) != file:
            os.close(file)
        return struct.pack("4Q2I", node, *[0] * 5) + self._attributes(node)

    def answer(self, call, node, body):
        opened = bytes(16)
        match call:
            case "init":
                return struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096)
            case "lookup":
                return self._entry(body)
            case "create":
                return self._entry(body[16:], os.O_CREAT, struct.unpack_from("2I", body)[1]) + opened
            case "getattr" | "setattr":
                if call == "setattr" and body[0] & 8:
                    os.ftruncate(self._files[node], struct.unpack_from("3Q", body)[2])
                return bytes(16) + self._attributes(node)
            case "open":
                return opened
            case "statfs":
                return bytes(80)
            case "read":
                _, offset, size = struct.unpack_from("2QI", body)
                return os.pread(self._files[node], size, offset)
            case "write":
                offset = struct.unpack_from("2Q", body)[1]
                return struct.pack("2I", os.pwrite(self._files[node], body[40:], offset), 0)
            case "rename":
                os.rename(*body[8:].split(b"\0")[:2])
            case "unlink":
                os.unlink(body.rstrip(b"\0"))
            case None:
                raise OSError(errno.ENOSYS, "not served")
        return b""


def serve(directory):
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    if ctypes.CDLL(None, use_errno=True).mount(b"stalling", bytes(directory / "mount"), b"fuse", 0, options):
        raise OSError(ctypes.get_errno(), "cannot mount")
    print("mounted", flush=True)
    server, held = Server(directory / "store"), []
    while True:
        requests, held = held, []
        if select.select([device], [], [], 0.02 if requests else None)[0]:
            requests.append(os.read(device, 1 << 17))
        for request in requests:
            _, code, unique, node = struct.unpack_from("2I2Q", request)
            if (directory / "stalls" / str(CALLS.get(code))).exists():
                print("holding", flush=True)
                held.append(request)
            elif code not in UNANSWERED:
                try:
                    failure, reply = 0, server.answer(CALLS.get(code), node, request[40:])
                except OSError as error:
                    failure, reply = -error.errno, b""
                os.write(device, struct.pack("IiQ", 16 + len(reply), failure, unique) + reply)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
