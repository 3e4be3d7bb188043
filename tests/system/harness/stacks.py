"""Reads stacks, and knows those of tests/workloads/stacks/calls.c."""

import re

from .paths import REPO
from .process import run
from .profiles import folded_stacks

SOURCES = REPO / "tests/workloads/stacks"
CUT_ROOTS = ("[truncated]", "[lost stack]")
# The C library's own functions have names only where its debug file is installed.
MAIN = r"_start;([^;]+;){1,2}main;repeat;"
IN_EXEC = r"\[truncated\](;[^;]*execve)?"
ANY = r"([^;]+;)+"
# For each shape, the user frames of the samples that it is about.
SHAPES = {
    "caller": MAIN + "caller;leaf",
    "prologues": MAIN + "prologues;brief",
    "vdso": MAIN + "vdso;[^;]*clock_gettime[^;]*(;[^;]+)+",
    "system_calls": MAIN + "system_calls;[^;]*read",
    "signals": MAIN + f"signals;{ANY}handler;caller;leaf",
    "interruptions": MAIN + "interruptions;await_signal;[^;]+;timer_handler;caller;leaf",
    "deep": MAIN + "deep;(descend;){512}caller;leaf",
    # Whole only on the way down and up.
    "too_deep": r"\[truncated\](;descend)+(;caller;leaf)?|" + MAIN + "too_deep(;descend)+",
    "gaps": MAIN + "gaps;caller;leaf",
    "thread": r"([^;]+;){2}repeat;caller;leaf",
    "late_library": MAIN + "late_library;call_back;caller;leaf",
}


def build_calls(path, *flags, compiler="gcc"):
    run(compiler, "-O2", "-fno-builtin", "-pthread", *flags, SOURCES / "calls.c", "-o", path)
    return path


def user_stacks(folded, comm=None):
    """{"root;...;leaf": microseconds}, without the command, the kernel and inlined functions."""
    stacks = {}
    for (name, *frames), time in folded_stacks(folded).items():
        stack = ";".join(frame for frame in frames if not frame.endswith(("_[k]", "_[i]")))
        if stack not in ("", "[unsampled]") and comm in (None, name):
            stacks[stack] = stacks.get(stack, 0) + time
    assert stacks, folded
    return stacks


def percent_matching(stacks, pattern):
    matching = sum(time for stack, time in stacks.items() if re.fullmatch(pattern, stack))
    return 100 * matching / sum(stacks.values())


def cut_stacks(stacks):
    return {stack: time for stack, time in stacks.items() if stack.startswith(CUT_ROOTS)}


def percent_whole(stacks):
    return 100 - 100 * sum(cut_stacks(stacks).values()) / sum(stacks.values())


def check_shape(stacks, shape):
    # Waiting for a signal, and the loops around the briefest calls, take much of the time.
    least = {"interruptions": 0, "prologues": 20, "vdso": 20}.get(shape, 80)
    assert percent_matching(stacks, SHAPES[shape]) > least, stacks
    # Not one sample of a leaf has other callers.
    for stack in stacks:
        if stack.endswith((";leaf", ";brief")):
            assert re.fullmatch(SHAPES[shape], stack)
    # An exec discards the stack that called it.
    after_exec = {stack: time for stack, time in stacks.items() if not re.fullmatch(IN_EXEC, stack)}
    assert shape == "too_deep" or percent_whole(after_exec) > 97, cut_stacks(stacks)
