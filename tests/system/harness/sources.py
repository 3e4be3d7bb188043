"""Builds a program whose lines and inlined functions are known."""

import re

from .paths import REPO
from .process import run

SOURCE = REPO / "tests/workloads/lines/inlined.cpp"


def marked_line(name):
    """As corebusy spells the line that is marked with this name."""
    lines = SOURCE.read_text().split("\n")
    (number,) = (n for n, text in enumerate(lines, 1) if re.search(f"// line: {name}$", text))
    return f"{SOURCE.name}:{number}"


def build_inlined(folder, *flags, compiler="g++"):
    program = folder / "inlined"
    run(compiler, "-O1", "-g", "-fno-omit-frame-pointer", *flags, SOURCE, "-o", program)
    return program
