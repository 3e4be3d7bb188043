"""A kernel that does not announce some context switches."""

import pytest
from pytest import approx

from harness.guest_pmu import INTEL
from harness.guest_truth import Observed
from harness.output import only

pytestmark = pytest.mark.guest

# Taken for the command's, the account of a task that has run for longer would rob it, and that of a
# newer one would give it the CPU's idle time.
RIVALS = {"older": "a:0:1000000 " + "a:0:2000 s:0:20000 " * 7, "newer": "a:0:2000 s:0:20000"}
VIEWS = ["stat", "profile"]


@pytest.fixture(scope="module")
def ran():
    sections = {
        (rival, view): f"""
            cp load unseen
            when_ready ./unseen run 60 {steps}
            sleep {1 if rival == "older" else 0}
            corebusy {view} --format json -o - -- load run 0.6 a:0:60000 s:0:60000
        """
        for rival, steps in RIVALS.items()
        for view in VIEWS
    }
    sections["all seen"] = "when_ready load run 60 a:0:1000; corebusy --by process -d 0.1 --format json"
    return INTEL.but(smp="1", settings="unseen=1").run(sections)


def test_nothing_is_said_where_all_switches_are_announced(ran):
    assert "some context switches" not in Observed(ran["all seen"]).report["unavailable"]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("rival", RIVALS)
def test_a_task_keeps_its_own_cpu_time(ran, rival, view):
    seen = Observed(ran[rival, view])
    assert seen.report["total"]["cpu_time_s"] == approx(only(seen.loads)["cpu_s"], rel=0.02)
    assert "some context switches" in seen.report["unavailable"]
