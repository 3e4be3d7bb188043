"""Runs many named shell scripts in one boot of a QEMU guest."""

import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .guest_sections import Sections
from .paths import ARM64_BUILD, BUILD, COREBUSY, REPO
from .process import run

SCRIPTS = Path(__file__).parent / "in_guest"
# A kernel that lives on after an oops or lockup often hangs, which would cost the whole timeout.
BOOT_OPTIONS = "iomem=relaxed log_buf_len=4M oops=panic softlockup_panic=1"
TERMINFO = Path("/lib/terminfo/l/linux")


@dataclass(frozen=True)
class Guest:
    kernel: str
    arch: str

    def __str__(self):
        return f"{self.arch}-{self.kernel}"

    def run(self, sections, *, smp=2, memory="1G", append="", modules=(), files=(), qemu="",
            timeout=240):
        """Runs {name: busybox sh script} in order, and returns {name: Result}.

        A script runs under `set -e`, with corebusy, workload, vm-nmi and the functions of
        in_guest/functions.sh at hand. Files and machine state carry over to the next; processes do
        not. `files` are copied to the working directory, and `modules` to /modules/NAME.ko.
        A section in which the kernel complains or dies has no Result: see Sections.
        """
        build = ARM64_BUILD if self.arch == "arm64" else BUILD
        corebusy = build / "corebusy" if self.arch == "arm64" else COREBUSY
        with tempfile.TemporaryDirectory() as directory:
            job = Path(directory)
            (job / "corebusy").symlink_to(corebusy.resolve(strict=True))
            for path in map(Path, [build / "workloads/workload", TERMINFO, *SCRIPTS.iterdir(), *files]):
                (job / path.name).symlink_to(path.resolve(strict=True))
            for number, script in enumerate(sections.values()):
                (job / f"section-{number:04}").write_text(textwrap.dedent(script))
            result = run(
                REPO / "scripts/vm-run",
                *("--kernel", self.kernel, "--arch", self.arch, "--smp", smp, "--memory", memory),
                *("--append", f"{BOOT_OPTIONS} {append}"),
                *(word for module in modules for word in ("--module", module)),
                *(job, "sh run-sections.sh"),
                env={"VM_RUN_TIMEOUT": str(timeout), "VM_RUN_QEMU": qemu},
                status=None,
                timeout=None,
            )
        return Sections(str(self), list(sections), result)


X86_5_10 = Guest("5.10", "x86_64")
X86_6_1 = Guest("6.1", "x86_64")
X86_6_12 = Guest("6.12", "x86_64")
X86_NEWEST = Guest("newest", "x86_64")
ARM64 = Guest("6.1", "arm64")
X86_GUESTS = [X86_6_1, X86_6_12]
EVERY_X86_GUEST = [X86_5_10, *X86_GUESTS, X86_NEWEST]
ALL_GUESTS = [*X86_GUESTS, ARM64]
