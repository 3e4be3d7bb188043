"""A profile's weights, against the simulated PMU's known duties and clocks."""

import pytest
from pytest import approx

from harness.guest_pmu import INTEL
from harness.guest_results import report_of
from harness.output import row

pytestmark = pytest.mark.guest

DUTIES = [5, 10, 30, 100]
CLOCKS = [(1000, 4000), (2000, 4000), (4000, 2000), (4000, 1000)]
PROFILE = "corebusy profile --format json -o - -- sh -c 'exec load run {} >/dev/null'"


@pytest.fixture(scope="module")
def ran():
    def bursts(duty):
        return f"2 a:0:{100 * duty}" + f" s:0:{100 * (100 - duty)}" * (duty < 100)

    return INTEL.but(smp="1").run(
        {
            **{f"duty {duty}": PROFILE.format(bursts(duty)) for duty in DUTIES},
            **{f"clocks {a} {b}": PROFILE.format(f"2 a:{a}:30000 b:{b}:70000") for a, b in CLOCKS},
            "no free counter": f"""
                pmu counters=1
                when_ready load hold cycles 4
                {PROFILE.format("0.3 a:0:1000")}
            """,
            "rate lowered": """
                echo 99 >/proc/sys/kernel/perf_cpu_time_max_percent
                when_ready load run 60 a:0:1000
                start_corebusy profile -F 2000 -I 1h --format json
                sleep 0.3; end_interval
                echo 500 >/proc/sys/kernel/perf_event_max_sample_rate
                sleep 0.3; end_interval
                sleep 0.3; stop_corebusy
            """,
        }
    )


@pytest.mark.parametrize("duty", DUTIES)
def test_a_symbols_cpu_percent_is_its_duty(ran, duty):
    assert row(report_of(ran[f"duty {duty}"]), symbol="func_a")["cpu_percent"] == approx(duty, abs=3)


@pytest.mark.parametrize("a, b", CLOCKS)
def test_overhead_is_a_share_of_time_at_any_clock(ran, a, b):
    report = report_of(ran[f"clocks {a} {b}"])
    shares = [row(report, symbol=symbol)["overhead_percent"] for symbol in ("func_a", "func_b")]
    # The rest is the start of the two programs, and the calls that change the clock.
    assert sum(shares) > 90
    assert 100 * shares[0] / sum(shares) == approx(30, abs=3)


def test_without_a_free_counter_the_timer_samples_from_the_start(ran):
    report = report_of(ran["no free counter"])
    assert report["sampling"]["event"] == "cpu-clock"
    assert row(report, symbol="func_a")["overhead_percent"] > 90


def test_samples_that_a_lowered_rate_limit_stops_are_counted(ran):
    before, during, after = ran["rate lowered"].expect().reports
    assert before["lost"]["throttled"] == 0
    assert during["total"]["samples"] + during["lost"]["throttled"] == approx(2000 * during["duration_s"], rel=0.1)
    # The shell can be slow to lower the limit, which then held for the last 0.3 s or longer.
    assert during["lost"]["throttled"] > 0.85 * (2000 - 500) * 0.3
    assert after["sampling"]["rate_hz"] == 500
