"""CPUs that leave, return or arrive during a run, on a machine with room for more."""

import re

import pytest
from pytest import approx

from harness.guest import X86_GUESTS
from harness.guest_results import column, heaviest, metrics_of, report_of, reports_of
from harness.output import row

pytestmark = pytest.mark.guest

# Each step takes one interval. CPU 2 is offline when a run starts.
FULL = "vm-nmi 2 {0}; sleep 0.2"
STEPS = {
    "starts": "start_spinner 1",
    "before": FULL.format(1),
    "leaves": "stop_spinner; set_online 1 0",
    "away": "sleep 0.05",
    "returns": "set_online 1 1; start_spinner 1",
    "returned": FULL.format(1),
    "bounces": "stop_spinner; set_online 1 0; set_online 1 1; start_spinner 1",
    "bounced": FULL.format(1),
    "arrives": "stop_spinner; set_online 2 1; start_spinner 2",
    "arrived": FULL.format(2),
}
PARTIAL_STEPS = {"leaves": 1, "returns": 1, "bounces": 1, "arrives": 2}
FULL_STEPS = {"before": 1, "returned": 1, "bounced": 1, "arrived": 2}
# All watch the same steps, as changing CPUs is slow.
WATCHERS = {
    "stat": "stat --summary",
    "process": "stat --by process",
    "nmi": "nmi",
    "profile": "profile -F 199 --by cpu,symbol",
    "record": "record -F 199 --view stat -o hotplug.data",
}


def hotplug_script():
    lines = [
        """
        taskset -p 1 $$ >/dev/null
        end_intervals() {
            for name in $names; do
                reports=$(wc -l <$name.json)
                kill -USR1 "$(cat $name.pid)"
                while [ "$(wc -l <$name.json)" = "$reports" ]; do
                    kill -0 "$(cat $name.pid)"
                    usleep 10000
                done
            done
        }
        start_top
        """,
        f"names='{' '.join(WATCHERS)}'",
    ]
    for name, args in WATCHERS.items():
        lines += [f"start_corebusy {args} -I 1h --format json >{name}.json"]
        lines += [f"echo $corebusy >{name}.pid"]
    lines += ["start_corebusy serve"]
    for step, script in STEPS.items():
        lines += [script, f"scrape >{step}.prom", f"refresh_top >{step}.top", "end_intervals"]
    lines += ["stop_spinner", "stop_corebusy", "for pid in $(cat *.pid); do kill $pid; wait $pid; done"]
    return "\n".join(lines)


SECTIONS = {
    "sparse": """
        set_online 2 1; set_online 3 1; set_online 1 0
        join_spinner 3
        corebusy -d 0.3 --format json
    """,
    "offline cpu": "corebusy -C 1 -d 0.05",
    "reset": "set_online 1 1; set_online 2 0; set_online 3 0",
    "hotplug": hotplug_script(),
    **{name: f"cat {name}.json" for name in WATCHERS},
    **{f"serve {step}": f"cat {step}.prom" for step in STEPS},
    **{f"top {step}": f"cat {step}.top" for step in STEPS},
    "replayed": "corebusy report hotplug.data --view stat -I 1ms --format json",
}


@pytest.fixture(scope="module", params=X86_GUESTS, ids=str)
def ran(request):
    return request.param.run(SECTIONS, smp="4,maxcpus=64", append="maxcpus=2")


def intervals(ran, name):
    ran["hotplug"].expect()
    return dict(zip(STEPS, reports_of(ran[name])))


def cpu_row(report, cpu):
    return row({"rows": report.get("cpus", report["rows"])}, cpu=cpu)


def test_sparse_cpus_keep_their_numbers(ran):
    report = report_of(ran["sparse"])
    assert column(report["rows"], "cpu") == [0, 2, 3]
    assert row(report, cpu=3)["cpu_percent"] == approx(100, abs=2)
    mean = sum(column(report["rows"], "cpu_percent")) / 3
    assert report["total"]["cpu_percent"] == approx(mean, abs=2)


def test_offline_cpu_is_refused_with_the_online_ones(ran):
    assert "0,2-3" in ran["offline cpu"].expect(2).stderr


@pytest.mark.parametrize("name", WATCHERS)
def test_only_partial_intervals_are_flagged(ran, name):
    for step, report in intervals(ran, name).items():
        named = [subject for subject in report["unavailable"] if subject.startswith("CPU ")]
        assert named == ([f"CPU {PARTIAL_STEPS[step]}"] if step in PARTIAL_STEPS else []), step
        if name != "profile":
            assert report["total"]["partial"] == (step in PARTIAL_STEPS), step


@pytest.mark.parametrize("name", ["stat", "record"])
def test_cpu_rows_follow_the_changes(ran, name):
    reports = intervals(ran, name)
    for step, cpu in PARTIAL_STEPS.items():
        assert row(reports[step], cpu=cpu)["partial"] and not row(reports[step], cpu=0)["partial"]
    assert column(reports["away"]["rows"], "cpu") == [0]
    for step, cpu in FULL_STEPS.items():
        assert row(reports[step], cpu=cpu)["cpu_percent"] == approx(100, abs=2), step
        switches = row({"rows": reports[step]["events"]}, name="context-switches")
        assert switches["count"] > 0 and switches["running_percent"] == approx(100, abs=1), step


def test_summary_is_the_sum_of_the_intervals(ran):
    *reports, summary = reports_of(ran["stat"])
    for field in ["cpu_time_s", "nmi_count"]:
        total = sum(column(column(reports, "total"), field))
        assert summary["total"][field] == approx(total, abs=1e-4)


@pytest.mark.parametrize("name", ["stat", "nmi", "record"])
def test_nmis_are_counted_after_each_change(ran, name):
    reports = intervals(ran, name)
    for step, cpu in FULL_STEPS.items():
        assert cpu_row(reports[step], cpu)["nmi_count"] == 2, step
        if name == "nmi":
            assert cpu_row(reports[step], cpu)["proc_nmi_count"] == 2, step
            assert row(reports[step], cpu=cpu)["calls"] == 2, step


def test_process_is_charged_after_each_change(ran):
    reports = intervals(ran, "process")
    for step in FULL_STEPS:
        assert 60 < row(reports[step], comm="workload")["cpu_percent"] < 101, step
    for step, report in reports.items():
        assert max(each["cpu_percent"] or 0 for each in report["rows"]) < 101, step


def test_sampling_resumes_after_each_change(ran):
    reports = intervals(ran, "profile")
    for step, cpu in FULL_STEPS.items():
        on_cpu = {"rows": [each for each in reports[step]["rows"] if each["cpu"] == cpu]}
        assert heaviest(on_cpu)["symbol"] == "hot", step
        assert heaviest(on_cpu)["cpu_percent"] == approx(100, abs=2), step


def test_top_follows_the_changes(ran):
    def percents(step):
        return dict(re.findall(r"^ *(\d) \[[| ]*\] +(\S+)%", ran[f"top {step}"].expect().stdout, re.M))

    assert list(percents("away")) == ["0"]
    for step, cpu in PARTIAL_STEPS.items():
        assert percents(step)[str(cpu)] == "-", step
    for step, cpu in FULL_STEPS.items():
        assert int(percents(step)[str(cpu)]) >= 98, step


def test_recording_replays_the_intervals(ran):
    assert column(reports_of(ran["replayed"]), "rows") == column(reports_of(ran["record"]), "rows")


def test_served_counters_never_fall_and_resume(ran):
    ran["hotplug"].expect()
    last = {}
    for step in STEPS:
        metrics = metrics_of(ran[f"serve {step}"])
        for series, value in last.items():
            assert metrics[series] >= value, (step, series)
        if step in FULL_STEPS:
            busy, observed, nmis = (
                metrics[series] - last.get(series, 0)
                for name in ["busy_seconds", "observed_seconds", "nmis"]
                for series in [f'corebusy_cpu_{name}_total{{cpu="{FULL_STEPS[step]}"}}']
            )
            assert observed >= 0.2 and busy == approx(observed, rel=0.02) and nmis == 2, step
        last = metrics
