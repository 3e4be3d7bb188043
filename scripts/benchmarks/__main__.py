"""Runs the chosen cases and prints one Markdown table."""

import argparse
import contextlib
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator

from . import (
    felt,
    flight,
    formats,
    mappings,
    nmi,
    noise,
    profile,
    scale,
    serve,
    stat,
    tasks,
    unwinding,
    why,
)
from .table import HEADER, Row

Case = Callable[[int], Iterator[Row]]

# Each case with its default number of rounds.
QUICK_CASES: dict[str, tuple[Case, int]] = {
    "stat-start": (stat.start_up, 11),
    "stat-command": (stat.one_command, 5),
    "stat-loop": (stat.back_to_back, 3),
    "stat-ping-pong": (stat.ping_pong, 9),
    "stat-interval": (stat.short_intervals, 5),
    "stat-stolen": (stat.stolen_time, 3),
    "profile": (profile.busy_cpus, 1),
    "profile-compile": (profile.compile_job, 1),
    "profile-symbols": (profile.many_symbols, 1),
    "record-machine": (profile.recorded_machine, 1),
    "profile-sample": (profile.sample_cost, 9),
    "profile-mappings": (mappings.slowdowns, 5),
    "unwind-python": (unwinding.python, 1),
    "unwind-sample": (unwinding.sample_cost, 5),
    "nmi-handler": (nmi.handler_cost, 3),
    "nmi-start": (nmi.start_up, 3),
    "switch": (tasks.switch_cost, 9),
    "why-switch": (why.switch_cost, 5),
    "why-memory": (why.memory, 1),
    "sleepers": (tasks.sleeping_tasks, 3),
    "top": (tasks.live_view, 3),
    "scrape": (serve.scrape_cost, 5),
    "live-formats": (formats.live, 1),
    "report-formats": (formats.recorded, 3),
    "scale": (scale.large_machine, 3),
    "report-minute": (flight.minute_of_a_day, 5),
    "stacks": (scale.deep_stacks, 1),
}
LONG_CASES: dict[str, tuple[Case, int]] = {
    "profile-long": (profile.busy_cpus_for_long, 1),
    "felt": (felt.slowdowns, 3),
    "compare-noise": (noise.false_alarms, 20),
    "flight": (flight.cost_of_a_day, 3),
    "unwind-compile": (unwinding.compile_job, 1),
    "unwind-redis": (unwinding.redis, 1),
    "unwind-large": (unwinding.large_binary, 1),
    "scrape-flat": (serve.flat_memory, 1),
}
CASES = QUICK_CASES | LONG_CASES


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="bench",
        description="Status: 0 every target met, 1 a case failed to run, 3 a target was missed.",
        epilog=f"By default: {' '.join(QUICK_CASES)}. By name or `all`: {' '.join(LONG_CASES)}.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--rounds", type=int, help="runs of each side to take the median of")
    arguments = parser.parse_args()
    names = list(CASES) if arguments.names == ["all"] else arguments.names or list(QUICK_CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {' '.join(unknown)}")

    failed = missed = False
    print(HEADER, flush=True)
    for name in names:
        case, rounds = CASES[name]
        try:
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                for row in case(arguments.rounds or rounds):
                    print(row.markdown(), flush=True)
                    missed |= row.met() is False
        except Exception:  # The other cases are still worth their figures.
            traceback.print_exc()
            print(f"| {name} | | | | | | FAILED TO RUN |", flush=True)
            failed = True
    return 1 if failed else 3 if missed else 0


sys.exit(main())
