"""Stacks from the PMU's NMI, on the oldest and newest kernels, under lockdown, and on arm64."""

import pytest

from harness.guest import ARM64, X86_6_1
from harness.guest_pmu import AMD, VM
from harness.guest_results import report_of
from harness.stacks import build_calls, check_shape, percent_matching, user_stacks

pytestmark = pytest.mark.guest

# An emulated CPU is slow to unwind, so the deep stacks must all fit the ring.
RATES = {"prologues": 499, "system_calls": 499, "interruptions": 499, "deep": 99, "thread": 499, "vdso": 499}
SECTIONS = {
    shape: f"corebusy profile -g -F {rate} --format folded -o - -- ./calls {shape} 0.2"
    for shape, rate in RATES.items()
}
SECTIONS["report"] = "corebusy profile -g --format json -o - -- ./calls caller 0.01"


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return build_calls(tmp_path_factory.mktemp("x86") / "calls", "-static")


def in_user_mode(folded):
    """Any code is in the kernel at times, as when it is preempted. Then its stack can be out of reach:
    under lockdown, and for an NMI that comes after the switch to the next task's memory."""
    return "".join(line for line in folded.splitlines(keepends=True) if "_[k]" not in line)


def check_shapes(ran, keep=str):
    for shape in RATES:
        folded = ran[shape].expect().stdout
        check_shape(user_stacks(folded if shape == "system_calls" else keep(folded), "calls"), shape)


@pytest.mark.parametrize("machine", [VM, AMD], ids=str)
def test_from_nmis(machine, calls):
    ran = machine.but(smp="1").run(SECTIONS, files=[calls])
    assert report_of(ran["report"])["sampling"]["event"] == "cycles"
    check_shapes(ran, keep=in_user_mode)


def test_arm64(tmp_path):
    # With signed return addresses.
    flags = ["-static", "-mbranch-protection=standard"]
    program = build_calls(tmp_path / "calls", *flags, compiler="aarch64-linux-gnu-gcc")
    check_shapes(ARM64.run(SECTIONS, smp=1, files=[program], qemu="-icount shift=2"))


def test_without_kernel_memory_only_samples_in_the_kernel_are_cut_and_the_report_says_so(calls):
    sections = {name: SECTIONS[name] for name in ("deep", "system_calls", "report")}
    ran = X86_6_1.run(sections, smp=1, files=[calls], append="lockdown=confidentiality", qemu="-icount shift=2")
    check_shape(user_stacks(in_user_mode(ran["deep"].expect().stdout), "calls"), "deep")
    in_kernel = user_stacks(ran["system_calls"].expect().stdout, "calls")
    assert percent_matching(in_kernel, r"\[truncated\];[^;]*read") > 80
    assert "user stacks of samples in the kernel" in report_of(ran["report"])["unavailable"]
