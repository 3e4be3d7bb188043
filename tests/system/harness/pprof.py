"""Reads profiles with Go's pprof."""

import re

from .process import run


def pprof(source, *options):
    result = run("go", "tool", "pprof", *options, source)
    assert not re.search("error|fail|warning", result.stderr, re.I), result.stderr
    return result.stdout


def top(source, *options):
    """{name: (flat, cumulative)}"""
    text = pprof(source, "-top", "-nodefraction=0", "-unit=ns", *options)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def labels(source):
    """{key: {value}}"""
    blocks = re.findall(r"^ *(\w+): Total .*\n((?:.*%\): .*\n)+)", pprof(source, "-tags"), re.M)
    return {key: set(re.findall(r"%\): (.*)", lines)) for key, lines in blocks}
