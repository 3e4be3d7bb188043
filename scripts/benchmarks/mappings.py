"""How much a profile slows the things of which the kernel tells it."""

from collections.abc import Iterator

from .cost import medians
from .programs import BUILD, Argv, Figures, corebusy, figures_in, output_of, pinned
from .table import Row

LOOPS = {"fork": "fork", "exec": "fork and exec", "mmap": "executable mmap", "mprotect": "mprotect"}


def _slowdown(kind: str, rounds: int) -> Row:
    def under(tool: Argv) -> Figures:
        loop = pinned([str(BUILD / "workloads/mappings"), kind, "0.5"])
        figures = figures_in(output_of([*tool, *loop]))
        return {"turn_s": figures["wall_s"] / figures["turns"]}

    # The last switches only spare perf its work after the loop has ended.
    perf_record = "perf record -a -o perf.data -B -N --no-bpf-event --".split()
    *sides, alone = medians(
        rounds,
        lambda: under(corebusy("profile -a --")),
        lambda: under(perf_record),
        lambda: under([]),
        pause=0.1,
    )
    ours, perf = (side["turn_s"] / alone["turn_s"] - 1 for side in sides)
    name = f"`profile -a`, slowdown of a loop of {LOOPS[kind]}"
    return Row(name, "%", ours, "`perf record -a`", perf, 1.0)


def slowdowns(rounds: int) -> Iterator[Row]:
    return (_slowdown(kind, rounds) for kind in LOOPS)
