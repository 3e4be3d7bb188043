"""How much each command slows real kinds of work, beside the peer that does the same job."""

import re
import shlex
import time
from collections.abc import Iterator

from .cost import medians
from .programs import BUILD, Argv, Figures, corebusy, figures_in, measuring, output_of, pinned
from .programs import running, workload
from .table import Row
from .why import SUM_WAITS

# Debian's redis-tools has the server under another name, and starts no service.
REDIS = """
    ln -sf /usr/bin/redis-check-rdb redis-server
    ./redis-server --port 0 --unixsocket socket --save '' >/dev/null & server=$!
    until [ -S socket ]; do sleep 0.01; done
    redis-benchmark -s socket -t get -n 60000 --csv | tail -1
    kill $server; wait $server
"""
LOADS = {
    "switches": shlex.join(pinned(workload("ping-pong count=100000"))),
    "wake-ups": shlex.join(pinned(workload("ping-pong count=10000 other=0"))),
    "UDP": shlex.join(pinned(workload("udp-ping-pong count=50000"))),
    "forks": shlex.join(pinned([str(BUILD / "workloads/mappings"), "fork", "0.25"])),
    "JIT": shlex.join(pinned([str(BUILD / "workloads/mappings"), "mprotect", "0.25"])),
    "Redis": REDIS.strip(),
}

# The last switches only spare perf its work after the loads have ended.
RECORD = "perf record -a -F 999 -o perf.data -B -N --no-bpf-event"
PAIRS = {
    "stat -a": "perf stat -a",
    "serve": "a bpftrace script of waits",
    "stat --by process": "perf stat",
    "why -a": "perf sched record -o perf.data -B -N --no-bpf-event",
    "profile -a": RECORD,
    "profile -a -g": f"{RECORD} --call-graph dwarf",
    "record -a": RECORD,
}


def _seconds_a_turn(line: str) -> float:
    if rate := re.match(r'"GET","([\d.]+)"', line):
        return 1 / float(rate[1])
    figures = figures_in(line)
    return figures["wall_s"] / figures.get("turns", 1)


def _run_loads(tool: Argv) -> Figures:
    output_of([*tool, "sh", "-c", "exec >times\n" + "\n".join(LOADS.values())])
    with open("times") as times:
        return dict(zip(LOADS, map(_seconds_a_turn, times), strict=True))


def _under(ours: bool, command: str) -> Figures:
    if command != "serve":
        return _run_loads(corebusy(f"{command} --") if ours else f"{PAIRS[command]} --".split())
    with measuring("serve --textfile serve.prom") if ours else running(["bpftrace", "-e", SUM_WAITS]):
        time.sleep(0 if ours else 1)
        return _run_loads([])


def slowdowns(rounds: int) -> Iterator[Row]:
    for command, peer in PAIRS.items():
        ours, alone, theirs = medians(
            rounds,
            lambda: _under(True, command),
            lambda: _run_loads([]),
            lambda: _under(False, command),
            pause=0,
        )
        peer = re.sub(r" -o .*event", "", f"`{peer}`" if peer.startswith("perf") else peer)
        for load in LOADS:
            slower = [side[load] / alone[load] - 1 for side in (ours, theirs)]
            yield Row(f"`{command}`, slowdown of {load}", "%", slower[0], peer, slower[1], under=0)
