"""The harness notices a guest's kernel in trouble, and blames the right section."""

import pytest

from harness.guest import X86_5_10, X86_NEWEST

pytestmark = pytest.mark.guest


def test_warning_fails_its_section_and_the_later_ones():
    sections = {"before": "uname -r", "warns": "echo 'WARNING: CPU: 0' >/dev/kmsg", "after": "true"}
    ran = X86_5_10.run(sections)
    assert ran["before"].expect().stdout.startswith("5.10.")
    for name in ["warns", "after"]:
        with pytest.raises(AssertionError, match="complained in section 'warns'"):
            ran[name]


def test_panic_fails_its_section():
    ran = X86_NEWEST.run({"before": "true", "dies": "echo c >/proc/sysrq-trigger"})
    ran["before"].expect()
    with pytest.raises(AssertionError, match="stopped in section 'dies'"):
        ran["dies"]
