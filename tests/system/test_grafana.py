"""Each query of the shipped dashboard, in Debian's Prometheus."""

import json
import os
import re
import time

import pytest
from pytest import approx

from harness.metrics import Endpoint
from harness.output import only
from harness.paths import REPO
from harness.process import run
from harness.workloads import WORK_CPU
from test_prometheus import Prometheus
from test_why import Quota

DASHBOARD = json.loads((REPO / "packaging/grafana/corebusy.json").read_text())
QUERIES = {
    (panel["title"], target["legendFormat"]): target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
}
EACH_CPU = "CPU {{cpu}}"

# The host may have no NMIs, so these get fed values: what each counter gains in a minute.
FED_NMIS = {
    'cpu_observed_seconds_total{cpu="0"}': 60,
    'cpu_nmis_total{cpu="0"}': 6000,
    'cpu_claimed_nmis_total{cpu="0"}': 4500,
    'cpu_nmi_seconds_total{cpu="0"}': 15,
    'nmi_handler_seconds_total{cpu="0",handler="h"}': 7.5,
    'nmi_handler_duration_seconds_bucket{handler="h",le="0.5"}': 5940,
    'nmi_handler_duration_seconds_bucket{handler="h",le="2"}': 6000,
    'nmi_handler_duration_seconds_bucket{handler="h",le="+Inf"}': 6000,
}
FROM_FED_NMIS = {
    ("NMIs per second", "all"): ("{}", 100),
    ("NMIs per second", "unclaimed"): ("{}", 25),
    ("Time in NMIs", EACH_CPU): ('{cpu="0",instance="a"}', 25),
    ("NMI handlers", "{{handler}}"): ('{handler="h"}', 12.5),
    ("NMI handler latency, p99", "{{handler}}"): ('{handler="h"}', 0.5),
}


def filled_in(query, instance, interval):
    return query.replace("$instance", instance).replace("$__rate_interval", interval)


def between(least, most):
    return approx((least + most) / 2, abs=(most - least) / 2)


def test_nmi_queries_on_fed_values(tmp_path):
    series = [
        {"series": "corebusy_" + name.replace("{", f'{{instance="{host}",'), "values": f"0+{gain}x10"}
        for name, gain in FED_NMIS.items()
        for host in "ab"
    ]
    checks = [
        {
            "expr": f"round({filled_in(QUERIES[key], 'a', '5m')}, 0.125)",
            "eval_time": "10m",
            "exp_samples": [{"labels": labels, "value": value}],
        }
        for key, (labels, value) in FROM_FED_NMIS.items()
    ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(json.dumps({"tests": [test]}))
    run("promtool", "test", "rules", tmp_path / "test.yml")
    documented = (REPO / "docs/prometheus.md").read_text()
    assert all(f"`{name.split('{')[0].removesuffix('_bucket')}`" in documented for name in FED_NMIS)


@pytest.mark.accounting
def test_other_queries_show_a_known_load(corebusy, workloads, cgroups, spawn, tmp_path):
    # Three threads want one CPU, and a quota holds one of them to a tenth of it.
    quota = Quota(cgroups, percent=10)
    rivals, held = cgroups.make("rivals"), cgroups.make("svc/inner")
    for cgroup in rivals, rivals, held:
        spinner = workloads.start("spin", seconds=60, cpu=WORK_CPU, cgroup=cgroup)
    quota.inner.add(spinner.pid)
    instance = "{}:{}".format(*Endpoint(corebusy, "--by", "cgroup").address)
    prometheus = Prometheus(spawn, tmp_path, {"corebusy": instance})
    total = corebusy.report("stat", "-d", 2.2, "-e", "cpu-clock")["total"]
    now = time.time()

    cpus = len(os.sched_getaffinity(0))
    work = {"cpu": str(WORK_CPU)}
    # {query: (the labels of one of its series, that series's value)}
    expected = {
        ("Freq", "all"): ({}, approx(total["freq_mhz"], rel=0.1)),
        ("Freq", EACH_CPU): (work, approx(total["freq_mhz"], rel=0.25)),
        ("CPU%", "all"): ({}, approx(total["cpu_percent"], abs=10)),
        ("CPU%", EACH_CPU): (work, approx(100, abs=3)),
        ("CORE_BUSY%", "all"): ({}, approx(total["core_busy_percent"], rel=0.1)),
        ("CORE_BUSY%", EACH_CPU): (work, approx(total["core_busy_percent"], rel=0.25)),
        ("Wanted time that was lost", "waiting for a CPU"): ({}, between(20, 80)),
        ("Wanted time that was lost", "throttled by a quota"): ({}, between(3, 31)),
        ("Interrupts and steal", "hard interrupts"): ({}, between(1e-4, 25)),
        ("Interrupts and steal", "softirqs"): ({}, between(1e-5, 25)),
        ("Interrupts and steal", "steal"): ({}, approx(total["steal_percent"], abs=5)),
        ("Busiest cgroups", "{{cgroup}}"): ({"cgroup": held.name}, approx(10, abs=2)),
        ("Cgroups that wait for a CPU", "{{cgroup}}"): ({"cgroup": rivals.name}, between(100, 170)),
        ("Throttled cgroups", "{{cgroup}}"): ({"cgroup": held.name}, between(30, 91)),
        ("Sources", "{{figure}}: {{source}}"): ({"figure": "freq_mhz"}, 1),
        ("Own CPU time", "corebusy"): ({}, between(1e-3, 10)),
        ("Data lost per second", "{{kind}}"): ({"kind": "keys"}, 0),
    }
    assert expected.keys() | FROM_FED_NMIS.keys() == QUERIES.keys()
    seen = {}
    for key, (wanted, _) in expected.items():
        found = prometheus.series(filled_in(QUERIES[key], instance, "2s"), at=now)
        labels, seen[key] = only([each for each in found if wanted.items() <= each[0].items()])
        assert set(re.findall(r"{{(\w+)}}", key[1])) <= labels.keys(), key
        assert "cpu" not in wanted or len(found) == cpus, key
    print(seen)
    assert seen == {key: value for key, (_, value) in expected.items()}

    hosts = DASHBOARD["templating"]["list"][1]["query"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", hosts).groups()
    assert {labels[label] for labels, _ in prometheus.series(metric)} == {instance}
