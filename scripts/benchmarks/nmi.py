"""The nmi command beside bpftrace."""

import json
from collections.abc import Iterator

from .cost import descriptors, measure, medians
from .programs import Argv, Figures, corebusy, figures_in, measuring, output_of, pinned, workload
from .table import Row

ONE_LINER = (
    "tracepoint:nmi:nmi_handler { @ns[cpu, ksym(args->handler)] = stats(args->delta_ns);"
    " @hist[ksym(args->handler)] = hist(args->delta_ns); }"
)


def _program_id(pid: int, name: str) -> str:
    for program in {info["prog_id"] for info in descriptors(pid) if "prog_id" in info}:
        if json.loads(output_of(f"bpftool -j prog show id {program}".split())).get("name") == name:
            return program
    raise RuntimeError(f"process {pid} holds no BPF program named {name}")


def handler_cost(rounds: int) -> Iterator[Row]:
    with measuring("nmi") as pid:
        timer = pinned(workload(f"bpf-cost id={_program_id(pid, 'on_nmi_handler')}"))
        (ours,) = medians(rounds, lambda: figures_in(output_of(timer)))
    yield Row("NMI handler program, a call", "ns", ours["call_ns"] * 1e-9, under=50e-9)


def start_up(rounds: int) -> Iterator[Row]:
    # bpftrace needs tracefs. It is mounted for that process alone, and the mount is not timed.
    script = 'mountpoint -q $0 || mount -t tracefs tracefs $0; exec "$@"'
    with_tracefs = ["unshare", "--mount", "sh", "-ec", script, "/sys/kernel/tracing"]

    def cost(argv: Argv, quick: Argv, slow: Argv, prefix: Argv) -> Figures:
        held = measure(argv + slow, watch_maps=True, prefix=prefix)
        (timed,) = medians(1, lambda: measure(argv + quick, prefix=prefix))
        return {"wall_s": timed["wall_s"], "memory_bytes": held["memory_bytes"]}

    ours, peer = medians(
        rounds,
        lambda: cost(corebusy("nmi -a --"), ["true"], ["sleep", "0.2"], []),
        lambda: cost(
            ["bpftrace", "-e", ONE_LINER, "-c"], ["/bin/true"], ["/bin/sleep 0.2"], with_tracefs
        ),
    )
    for what, key, unit in ("wall time", "wall_s", "ms"), ("RSS and maps", "memory_bytes", "MB"):
        yield Row(f"`nmi -a -- true`, {what}", unit, ours[key], "bpftrace one-liner", peer[key], 0.1)
