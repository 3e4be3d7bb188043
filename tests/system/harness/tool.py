"""Runs the corebusy under test."""

import tempfile
from pathlib import Path

from .output import only, parse_reports
from .paths import COREBUSY
from .process import Process, run


def _with_options(args, *options):
    """Adds options after corebusy's own arguments and before a wrapped command."""
    end = args.index("--") if "--" in args else len(args)
    return [*args[:end], *options, *args[end:]]


def _with_defaults(args, *options):
    """Adds options before the others, which can then override them."""
    if args[:1] == ("report",):
        return list(args)
    start = next((at for at, arg in enumerate(args) if str(arg).startswith("-")), len(args))
    return [*args[:start], *options, *args[start:]]


class Tool:
    """prefix is a command to run it under, such as ["strace", "-f"]. See Process for the rest."""

    def __init__(self, cleanup, *always):
        """`always` are options that each run gets."""
        self._cleanup = cleanup
        self._always = always

    def run(self, *args, prefix=(), **options):
        """Runs to the end. The status must be 0, or the given status=; None allows any."""
        return run(*prefix, COREBUSY, *_with_defaults(args, *self._always), **options)

    def run_json(self, *args, **options):
        """The validated reports, and the Result, whose stdout is a wrapped command's alone."""
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "reports.json")
            result = self.run(*_with_options(args, "--format", "json", "-o", path), **options)
            return parse_reports(path.read_text()), result

    def reports(self, *args, **options):
        return self.run_json(*args, **options)[0]

    def report(self, *args, **options):
        return only(self.reports(*args, **options))

    def start(self, *args, prefix=(), **options):
        """Starts it in the background, and returns the Process once it is measuring."""

        def argv(fd):
            return [*prefix, COREBUSY, *_with_options(_with_defaults(args, *self._always), "--ready-fd", fd)]

        return self._cleanup.enter_context(Process.when_ready(argv, **options))
