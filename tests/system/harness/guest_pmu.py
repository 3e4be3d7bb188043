"""Guests with the simulated PMU of tests/simpmu, in which time goes by instructions."""

import functools
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from .guest import X86_5_10, X86_6_1, X86_6_12, X86_NEWEST, Guest
from .paths import REPO
from .process import run

TSC_MHZ = 2000
WATCHDOG = "watchdog_ms=10000"
# Under -icount the boot hangs while it starts a second CPU, but CPUs can be started later.
START_CPUS = "for file in /sys/devices/system/cpu/cpu*/online; do echo 1 >$file; done"


@functools.cache
def pmu_files(kernel):
    """The module for that kernel, and the load program."""
    directory = Path(run(REPO / "tests/simpmu/build", kernel, timeout=None).stdout.strip())
    return [directory / "simpmu.ko", directory / "load"]


@dataclass(frozen=True)
class Machine:
    name: str
    guest: Guest
    cpu: str
    settings: str
    smp: str = "2"
    # An instruction takes 2**shift ns. With None, time is the host's.
    shift: int | None = 2

    def __str__(self):
        return f"{self.name}-{self.guest.kernel}"

    def but(self, **changes):
        return replace(self, **changes)

    def run(self, sections, *, append="", files=(), **options):
        """As Guest.run. Scripts start on CPU 0, and also have `load` and in_guest/pmu.sh."""
        qemu = f"-cpu {self.cpu} -global hpet.msi=on -global hpet.timers=16"
        append += " hpet=disable tsc=reliable initcall_blacklist=msr_init"
        if self.shift is not None:
            qemu += f" -icount shift={self.shift},sleep=off"
            append += " tsc_early_khz=1000000 maxcpus=1"
        start = f"""
            {START_CPUS if self.smp != "1" else ""}
            insmod simpmu.ko {self.settings}
            sysctl -q -w kernel.perf_cpu_time_max_percent=0
            taskset -p 1 $PPID
        """
        scripts = {name: ". ./pmu.sh\n" + textwrap.dedent(text) for name, text in sections.items()}
        files = [*pmu_files(self.guest.kernel), *files]
        ran = self.guest.run(
            {"start the PMU": start} | scripts,
            **dict(smp=self.smp, append=append, files=files, qemu=qemu, **options),
        )
        ran["start the PMU"].expect()
        return ran


INTEL = Machine("intel", X86_6_12, "Nehalem,-hypervisor", WATCHDOG)
AMD = Machine("amd", X86_NEWEST, "Opteron_G3,-hypervisor", f"{WATCHDOG} amd=1 counters=6 ref_cycles=0")
HYBRID = Machine("hybrid", X86_6_1, "Nehalem,-hypervisor", f"{WATCHDOG} hybrid=1")
VM = Machine("vm", X86_5_10, "Nehalem", "aperf=0")
MACHINES = [INTEL, AMD, HYBRID, VM]
# corebusy cannot tell that these are emulated, so it trusts its clock probe. That reads 250 MHz.
DISGUISED_VM = Machine("disguised-vm", X86_6_1, "Nehalem,tcg-cpuid=off", "aperf=0 mhz=250,250")
DISGUISED_METAL = DISGUISED_VM.but(name="disguised-metal", cpu=f"{INTEL.cpu},tcg-cpuid=off")
