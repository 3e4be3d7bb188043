"""Which source each figure comes from, and that it stays right when counters misbehave."""

import pytest
from pytest import approx

from harness.figures import count
from harness.guest_pmu import DISGUISED_METAL, DISGUISED_VM, INTEL, TSC_MHZ, VM
from harness.guest_results import column, metrics_of
from harness.guest_truth import Observed, clock, share, sources_of
from harness.output import row

pytestmark = pytest.mark.guest

HARDWARE = {
    "everything": "pmu aperf=1",
    "no aperf": "pmu aperf=0",
    "only cycles": "pmu aperf=0 ref_cycles=0",
    "no free counter": "pmu aperf=0 ref_cycles=0; when_ready load hold cycles 5",
}
SOURCES = ["aperf", "cycles", "cycles-time", "probe"]
BURSTS = "taskset -c 1 load run 0.5 a:0:5000 s:0:15000"


def of_cpu_1(options="", load=BURSTS, command="stat -d 1h"):
    return f"measure '{load}' {command} -C 1 --format json {options}"


def forced(source):
    """A run that is refused never gets ready, so a short one goes first to give the status."""
    return f"corebusy -d 0.01 --source {source} >/dev/null; " + of_cpu_1(f"--source {source}")


COMMON = {
    **{name: f"{set_up}; {of_cpu_1()}" for name, set_up in HARDWARE.items()},
    "table": f"{HARDWARE['only cycles']}; corebusy stat -a -o - -- {BURSTS}",
    **{("everything", source): f"pmu aperf=1; {forced(source)}" for source in SOURCES},
    ("no aperf", "aperf"): f"{HARDWARE['no aperf']}; {forced('aperf')}",
    ("only cycles", "cycles"): f"{HARDWARE['only cycles']}; {forced('cycles')}",
    ("no free counter", "cycles-time"): f"{HARDWARE['no free counter']}; {forced('cycles-time')}",
    "ipis": f"{HARDWARE['only cycles']}; " + of_cpu_1(load="load run 0.5 i:0:2000 s:0:5000"),
}
# With the clock stopped half of the time, the founding formulas differ from APERF and MPERF.
FOUNDING = "pmu duty=50; "
FOUNDING_COMMANDS = {
    "process": "stat -d 1h --by process",
    "profile": "profile",
    "record": "record --view stat -F 99",
}
STEADY_UNDER = ["aperf=1", "aperf=0", "duty=70", "width=24 nmi_us=100"]
ON_METAL = {
    "duty": f"pmu duty=50; {of_cpu_1()}",
    "duty founding": FOUNDING + of_cpu_1("--source cycles"),
    **{
        f"founding {name}": FOUNDING + of_cpu_1("--source cycles", command=command)
        for name, command in FOUNDING_COMMANDS.items()
    },
    "founding top": f"{FOUNDING} start_top --source cycles; {BURSTS}; refresh_top; kill $top; wait",
    "founding serve": f"{FOUNDING} start_corebusy serve --source cycles; {BURSTS}; scrape; stop_corebusy",
    "slow nmis": """
        pmu nmi_us=200
        when_ready on 1 load sample 2400000 10
        corebusy stat -C 1 -d 0.3 --format json
    """,
    # 25 bits last 11 ms.
    "wrap": "pmu width=25; " + of_cpu_1("-e cycles,instructions,ref-cycles"),
    "wrap founding": "pmu width=25 aperf=0; " + of_cpu_1(),
    "wrap process": "pmu width=25 aperf=0; " + of_cpu_1("--by process -e cycles"),
    # At 9 GHz, cycles and APERF pass 32 bits between two readings.
    "long": "pmu mhz=3000,9000; " + of_cpu_1("-e cycles", "taskset -c 1 load run 0.6 a:0:1000"),
    **{
        ("nominal", settings): f"""
            pmu {settings}
            when_ready on 1 load run 10 a:0:300 s:0:7000
            corebusy stat -I 5ms -n 30 --format json
        """
        for settings in STEADY_UNDER
    },
}
IN_A_VM = {
    "stolen": f"pmu duty=80; {of_cpu_1()}",
    "profile": "corebusy profile --format json -o - -- taskset -c 0 load run 0.2 a:1700:1000",
}
PROBED = {
    "only cycles": COMMON["only cycles"],
    "no free counter": COMMON["no free counter"],
    "probe": forced("probe"),
    "no jit": f"sysctl -q -w net.core.bpf_jit_enable=0; {COMMON['only cycles']}",
    "no jit probe": forced("probe"),
}


@pytest.fixture(scope="module")
def metal():
    # The watchdog interrupts several times in each section.
    return INTEL.but(settings="watchdog_ms=50").run(COMMON | ON_METAL)


@pytest.fixture(scope="module")
def vm():
    return VM.run(COMMON | IN_A_VM)


@pytest.fixture(scope="module")
def probed_metal():
    return DISGUISED_METAL.run(PROBED)


@pytest.fixture(scope="module")
def probed_vm():
    return DISGUISED_VM.run(PROBED)


@pytest.fixture
def ran(request, place):
    return request.getfixturevalue(place)


in_both = pytest.mark.parametrize("place", ["metal", "vm"])


@pytest.mark.parametrize(
    "place, section, sources",
    [
        ("metal", "everything", ("aperf", "mperf")),
        ("metal", "no aperf", ("cycles", "ref-cycles")),
        ("metal", "only cycles", ("cycles-time", "sched")),
        ("vm", "everything", ("aperf", "mperf")),
        ("vm", "no aperf", ("cycles", "sched")),
        ("vm", "only cycles", ("cycles-time", "sched")),
        ("probed_metal", "only cycles", ("cycles-time", "sched")),
        ("probed_metal", "no free counter", ("probe", "sched")),
        ("probed_metal", "probe", ("probe", "ref-cycles")),
        ("probed_vm", "only cycles", ("probe", "sched")),
        ("probed_vm", "no jit", ("cycles-time", "sched")),
    ],
)
def test_best_source_is_chosen_and_true(ran, section, sources):
    seen = Observed(ran[section])
    assert sources_of(seen.report) == sources
    assert_figures_are_true(seen)


def assert_figures_are_true(seen):
    cpu, truth = row(seen.report, cpu=1), seen.truth[1]
    if sources_of(seen.report)[0] == "probe":
        # The emulator runs the probe's loop after its additions, where a core runs it beside them.
        assert 0.94 < cpu["freq_mhz"] / truth["freq_mhz"] < 1.01
    else:
        assert cpu["freq_mhz"] == clock(truth["freq_mhz"])
    assert cpu["cpu_percent"] == share(truth["cpu_percent"])
    # The marks interrupt the CPU, which can bring a periodic NMI just outside them.
    assert cpu["nmi_count"] - truth["nmi_count"] in ((0, 1) if truth["claimed_nmis"] else (0,))


@in_both
def test_without_any_source_freq_is_unknown(ran):
    seen = Observed(ran["no free counter"])
    cpu = row(seen.report, cpu=1)
    assert (cpu["freq_mhz"], cpu["core_busy_percent"]) == (None, None)
    assert cpu["cpu_percent"] == share(seen.truth[1]["cpu_percent"])
    assert "no counter is free" in seen.report["unavailable"]["cycles"]


@in_both
def test_cycles_over_time_are_an_estimate_only_in_a_vm(ran, place):
    table = Observed(ran["table"]).text
    assert "Freq from cycles-time" in table
    assert ("~" in table) == (place == "vm")


@in_both
@pytest.mark.parametrize(
    "sources", [("aperf", "mperf"), ("cycles", "ref-cycles"), ("cycles-time", None)], ids=str
)
def test_source_can_be_forced(ran, sources):
    seen = Observed(ran["everything", sources[0]])
    freq_source, cpu_source = sources_of(seen.report)
    assert freq_source == sources[0] and sources[1] in (cpu_source, None)
    assert_figures_are_true(seen)


@pytest.mark.parametrize(
    "place, section, reason",
    [
        *((place, *case) for place in ["metal", "vm"] for case in [
            (("no aperf", "aperf"), "aperf"),
            (("only cycles", "cycles"), "ref-cycles"),
            (("no free counter", "cycles-time"), "perf user"),
            (("everything", "probe"), "emulated"),
        ]),
        ("probed_vm", "no jit probe", "jit"),
    ],
    ids=str,
)
def test_source_that_cannot_work_is_refused_with_the_reason(ran, section, reason):
    assert reason in " ".join(ran[section].expect(1).stderr.lower().split())


@in_both
def test_ipis_in_idle_are_busy_time(ran):
    seen = Observed(ran["ipis"])
    assert seen.truth[1]["cpu_percent"] > 20 and sources_of(seen.report)[1] == "sched"
    assert_figures_are_true(seen)


def test_watchdog_nmis_are_counted(metal):
    seen = Observed(metal["everything"])
    assert seen.truth[1]["claimed_nmis"] >= 3 and row(seen.report, cpu=1)["nmi_time_ns"] > 0


def test_duty_cycling_lowers_freq_and_not_cpu_percent(metal):
    seen = Observed(metal["duty"])
    assert seen.truth[1]["freq_mhz"] == clock(1500)
    assert_figures_are_true(seen)
    assert row(seen.report, cpu=1)["core_busy_percent"] == clock(75)


def test_forced_cycles_give_the_founding_formulas(metal):
    seen = Observed(metal["duty founding"])
    cpu, truth = row(seen.report, cpu=1), seen.truth[1]
    assert cpu["freq_mhz"] == clock(truth["cycles"] / truth["ref_cycles"] * TSC_MHZ) == 3000
    assert cpu["cpu_percent"] == share(truth["ref_cycles"] / truth["duration_s"] / TSC_MHZ / 1e4)


def test_every_command_takes_the_founding_formulas(metal):
    for name in FOUNDING_COMMANDS:
        report = Observed(metal[f"founding {name}"]).report
        assert (sources_of(report)[0], report["total"]["freq_mhz"]) == ("cycles", clock(3000)), name
    screen = metal["founding top"].expect().stdout
    assert "3000" in screen and "1500" not in screen
    metrics = metrics_of(metal["founding serve"])
    seconds = metrics['corebusy_cpu_clocked_seconds_total{cpu="1"}']
    assert metrics['corebusy_cpu_cycles_total{cpu="1"}'] / seconds / 1e6 == clock(3000)


def test_time_in_pmu_nmis_is_busy_time(metal):
    cpu = row(Observed(metal["slow nmis"]).report, cpu=1)
    assert cpu["nmi_percent"] == approx(20, abs=2)
    assert (cpu["cpu_percent"], cpu["freq_mhz"]) == (share(100), clock(3000))


def test_counters_that_stop_for_the_hypervisor_change_no_figure(vm):
    seen = Observed(vm["stolen"])
    cpu = row(seen.report, cpu=1)
    assert (cpu["freq_mhz"], cpu["cpu_percent"]) == (clock(3000), share(seen.truth[1]["cpu_percent"]))


def test_oldest_kernel_samples_on_cycles(vm):
    report = Observed(vm["profile"]).report
    assert report["sampling"]["event"] == "cycles"
    assert row(report, symbol="func_a")["freq_mhz"] == clock(1700)


@pytest.mark.parametrize("section", ["wrap", "wrap founding"])
def test_counters_that_wrap(metal, section):
    seen = Observed(metal[section])
    assert seen.truth[1]["cycles"] > 10 * 2**25 and seen.truth[1]["claimed_nmis"] > 20
    assert_figures_are_true(seen)
    assert count(seen.report, "cycles") == approx(seen.truth[1]["cycles"], rel=0.01)
    assert seen.report["total"]["insn_per_cycle"] == approx(2, rel=0.01)


def test_counters_that_wrap_under_a_task(metal):
    task = row(Observed(metal["wrap process"]).report, comm="load")
    assert task["freq_mhz"] == clock(3000)
    assert count(task, "cycles") == approx(3000e6 * task["cpu_time_s"], rel=0.01)


def test_counts_beyond_32_bits(metal):
    seen = Observed(metal["long"])
    assert count(seen.report, "cycles") == approx(seen.truth[1]["cycles"], rel=0.01)
    assert seen.truth[1]["cycles"] > 2**32
    assert_figures_are_true(seen)


@pytest.mark.parametrize("settings", STEADY_UNDER)
def test_nominal_rate_is_steady(metal, settings):
    reports = Observed(metal["nominal", settings]).reports
    rates = [each["nominal_mhz"] for report in reports for each in [report["total"], *report["rows"]]]
    # The first interval has only itself to go by, and an NMI can come between the reads at its edge.
    longest_nmi_s = 150e-6
    assert rates[:3] == [approx(TSC_MHZ, rel=longest_nmi_s / reports[0]["duration_s"])] * 3
    assert rates[3:] == [approx(TSC_MHZ, abs=2)] * 87
