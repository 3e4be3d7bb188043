"""The harness notices a guest's kernel in trouble, and blames the right section."""

import pytest

from harness.guest_pmu import AMD, VM

pytestmark = pytest.mark.guest


# The oldest and the newest kernel word their complaints differently.
@pytest.mark.parametrize(
    "machine, script, blame",
    [
        (VM, "load misbehave warn", "(?s)complained in section 'bad'.*WARNING"),
        (AMD, "load misbehave warn", "(?s)complained in section 'bad'.*WARNING"),
        (AMD, "load misbehave oops", "(?s)stopped in section 'bad'.*NULL pointer"),
        (VM, "echo c >/proc/sysrq-trigger", "(?s)stopped in section 'bad'.*Kernel panic"),
    ],
    ids=["old warning", "new warning", "oops", "panic"],
)
def test_trouble_fails_its_section_and_the_later_ones(machine, script, blame):
    ran = machine.but(smp="1").run({"before": "true", "bad": script, "after": "true"})
    ran["before"].expect()
    for name in ["bad", "after"]:
        with pytest.raises(AssertionError, match=blame):
            ran[name]
