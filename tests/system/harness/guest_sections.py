"""What the sections of one boot printed, and whether the guest's kernel stayed healthy."""

import base64
import re
from collections.abc import Mapping

from .output import Result, decode

KERNEL_TROUBLE = re.compile(
    r"^\[[ \d.]+\] (WARNING: |Oops|Internal error|UBSAN|Kernel panic|general protection fault"
    r"|.*\bBUG\b|.*(?i:soft lockup|hard lockup)|.*detected (expedited )?stall|.*blocked for more than)",
    re.M,
)
LOG_EXCERPT_CHARS = 4000


class Sections(Mapping):
    """{name: Result}. Looking up a section fails if the kernel logged an oops, BUG, WARNING or
    lockup in it, or died in it. So does looking up any later one, which ran on a damaged kernel."""

    def __init__(self, guest, names, boot):
        self._names = names
        self._results = {}
        self._trouble = None
        lines = iter(boot.stdout.splitlines())
        for name in names:
            status, *texts = next(lines, "").split(":")
            if len(texts) != 3:
                self._trouble = f"{guest} stopped in section {name!r}:\n{boot.stderr}"
                return
            stdout, stderr, log = (decode(base64.b64decode(text)) for text in texts)
            if found := KERNEL_TROUBLE.search(log):
                excerpt = log[found.start() :][:LOG_EXCERPT_CHARS]
                self._trouble = f"the kernel of {guest} complained in section {name!r}:\n{excerpt}"
                return
            self._results[name] = Result(int(status), stdout, stderr)
        boot.expect()

    def __getitem__(self, name):
        assert name in self._results or name not in self._names, self._trouble
        return self._results[name]

    def __iter__(self):
        return iter(self._names)

    def __len__(self):
        return len(self._names)
