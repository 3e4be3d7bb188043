"""The Prometheus endpoint beside node_exporter, on loopback."""

import contextlib
import http.client
import os
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .cost import cpu_seconds, map_bytes, medians, status_bytes
from .programs import Argv, Figures, corebusy, output_of, running, wait_until, workload
from .table import Row

LOOPBACK = "127.0.0.1"
NODE_EXPORTER = (
    "prometheus-node-exporter --log.level=error --collector.disable-defaults"
    " --collector.cpu --collector.cpufreq --collector.interrupts"
)


@dataclass
class Server:
    pid: int
    port: int

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0

    def scrape(self, times: int) -> Figures:
        before = cpu_seconds(self.pid)
        # Prometheus keeps its connection too.
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self.port, 10)) as connection:
            for _ in range(times):
                connection.request("GET", "/metrics")
                response = connection.getresponse()
                if b"# TYPE" not in response.read() or response.status != 200:
                    raise RuntimeError(f"no metrics in a response with status {response.status}")
        return {"cpu_s": (cpu_seconds(self.pid) - before) / times}

    def peak_memory(self) -> int:
        return status_bytes(self.pid, "VmHWM") + map_bytes(self.pid)


@contextlib.contextmanager
def _serving(argv_for_address: Callable[[str], Argv]) -> Iterator[Server]:
    with socket.create_server((LOOPBACK, 0)) as unused:
        port = unused.getsockname()[1]
    with running(argv_for_address(f"{LOOPBACK}:{port}")) as pid:
        server = Server(pid, port)
        wait_until(server.is_listening)
        yield server


def scrape_cost(rounds: int) -> Iterator[Row]:
    with (
        _serving(lambda address: corebusy(f"serve --listen {address}")) as ours,
        _serving(lambda address: f"{NODE_EXPORTER} --web.listen-address={address}".split()) as peer,
    ):
        our_cost, peer_cost = medians(rounds, lambda: ours.scrape(200), lambda: peer.scrape(200))
        memory, peer_memory = ours.peak_memory(), peer.peak_memory()
    name = "node_exporter"
    yield Row("`serve`, CPU per scrape", "µs", our_cost["cpu_s"], name, peer_cost["cpu_s"], 0.25)
    yield Row("`serve`, peak RSS and maps", "MB", memory, name, peer_memory, 0.25)


def _churn(number: int) -> None:
    """Runs a few short processes in a new cgroup, and removes it."""
    hierarchy = output_of("findmnt --first-only -n -t cgroup2 -o TARGET".split()).strip()
    cgroup = Path(hierarchy, f"corebusy-bench-{os.getpid()}-{number}")
    cgroup.mkdir()
    try:
        join = ["sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec "$@"', str(cgroup)]
        output_of(join + workload("children count=5"))
    finally:
        cgroup.rmdir()


def flat_memory(_rounds: int) -> Iterator[Row]:
    scrapes_per_cgroup, settled, total = 20, 20_000, 100_000
    memory = {}
    with _serving(lambda address: corebusy(f"serve --by cgroup --listen {address}")) as server:
        for done in range(scrapes_per_cgroup, total + 1, scrapes_per_cgroup):
            _churn(done)
            server.scrape(scrapes_per_cgroup)
            if done in (settled, total):
                memory[done] = server.peak_memory()
    name = f"`serve --by cgroup` under churn, RSS and maps after {total:,} scrapes"
    yield Row(name, "MB", memory[total], f"itself after {settled:,}", memory[settled], 1.05)
