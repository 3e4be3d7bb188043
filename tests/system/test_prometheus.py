"""The shipped rules, under promtool and in Debian's Prometheus and node_exporter."""

import json
import re
import signal
import socket
import time
import urllib.parse
import urllib.request
from datetime import datetime

import pytest
from pytest import approx

from harness.metrics import Endpoint
from harness.output import only, row
from harness.paths import REPO
from harness.process import run, wait_until
from harness.workloads import WORK_CPU

RULES = REPO / "packaging/prometheus"
FIGURES = ["freq_mhz", "cpu_percent", "core_busy_percent"]
# They make the counter path give figures that are far from those of the machine's own sources.
FED = ["--counter", "cycles=msr/tsc/", "--counter", "ref-cycles=cpu-clock", "--source", "cycles"]
WINDOW_S = 3


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return "{}:{}".format(*probe.getsockname())


class Prometheus:
    """Scrapes {job: address} ten times a second, with the shipped rules over WINDOW_S."""

    def __init__(self, spawn, folder, targets):
        (folder / "rules").mkdir()
        for rules in RULES.glob("*.rules.yml"):
            shortened = rules.read_text().replace("[5m]", f"[{WINDOW_S}s]")
            (folder / "rules" / rules.name).write_text(shortened)
        config = {
            "global": {"scrape_interval": "100ms", "evaluation_interval": "100ms"},
            "rule_files": ["rules/*.yml"],
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": [address]}]}
                for job, address in targets.items()
            ],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        self._address = free_address()
        options = "--config.file=prometheus.yml", "--storage.tsdb.path=data"
        self._process = spawn(
            "prometheus", *options, f"--web.listen-address={self._address}", cwd=folder
        )
        wait_until(lambda: "ready to receive" in self._process.stderr)
        wait_until(lambda: time.sleep(0.2) or len(self.query("up == 1")) == len(targets))

    def query(self, expression, at=""):
        return [value for _, value in self.series(expression, at)]

    def series(self, expression, at=""):
        """[(labels, value)]"""
        parameters = urllib.parse.urlencode({"query": expression, "time": at})
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(f"http://{self._address}/api/v1/query?{parameters}") as response:
            result = json.load(response)["data"]["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]


@pytest.mark.parametrize("name", ["recording", "alerts"])
def test_rules_pass_their_tests(name):
    run("promtool", "check", "rules", "--lint-fatal", RULES / f"{name}.rules.yml")
    run("promtool", "test", "rules", RULES / f"{name}.test.yml")


def test_rules_use_only_metrics_that_exist(corebusy, workloads):
    endpoint = Endpoint(corebusy, "--by", "cgroup")
    workloads.run("spin", seconds=0.1)
    exported = {name for name, _ in endpoint.scrape().samples}
    rules = "".join(path.read_text() for path in RULES.glob("*.rules.yml"))
    used = set(re.findall(r"(?<!:)corebusy_\w+", rules))
    assert used and used <= exported


@pytest.mark.accounting
def test_promql_agrees_with_stat(corebusy, workloads, cgroups, spawn, tmp_path):
    cgroup = cgroups.make("load")
    workloads.start("spin", seconds=120, percent=70, period=0.01, cpu=WORK_CPU, cgroup=cgroup)
    (tmp_path / "textfiles").mkdir()
    corebusy.start("serve", "--textfile", tmp_path / "textfiles/corebusy.prom", "-I", "20ms")
    targets = {"textfile": free_address()}
    spawn(
        "prometheus-node-exporter",
        f"--web.listen-address={targets['textfile']}",
        "--web.disable-exporter-metrics",
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={tmp_path}/textfiles",
    )
    by_cgroup = ["--by", "cgroup"]
    for job, args in {"own": [], "fed": FED, "cgroups": by_cgroup}.items():
        targets[job] = "{}:{}".format(*Endpoint(corebusy, *args).address)
    prometheus = Prometheus(spawn, tmp_path, targets)

    def measure():
        """{query: value} by Prometheus, and the same by `stat` over the same seconds."""
        stats = [
            corebusy.start("stat", "-I1h", "-e", "cpu-clock", "--format", "json", *args)
            for args in ([], FED, by_cgroup)
        ]
        # Both windows leave out the work of starting and ending these three.
        for pause in (0.3, WINDOW_S):
            time.sleep(pause)
            for stat in stats:
                stat.send_signal(signal.SIGUSR1)
        time.sleep(0.4)  # also for the rules to be evaluated
        own, fed, of_cgroups = (stat.stop().expect().reports[1] for stat in stats)
        assert fed["sources"]["freq_mhz"] == "cycles"
        assert fed["sources"]["cpu_percent"] == "ref-cycles"
        in_cgroup = f'job="cgroups",cgroup="{cgroup.name}"'
        comparisons = [("cgroup", in_cgroup, of_cgroups, row(of_cgroups, cgroup=cgroup.name))]
        for job, report in {"own": own, "textfile": own, "fed": fed}.items():
            on_cpu = f'job="{job}",cpu="{WORK_CPU}"'
            comparisons.append(("cpu", on_cpu, report, row(report, cpu=WORK_CPU)))
            comparisons.append(("instance", f'job="{job}"', report, report["total"]))
        seen, expected = {}, {}
        for level, labels, report, figures in comparisons:
            ended = datetime.fromisoformat(report["time"]).timestamp()
            for figure in FIGURES:
                query = f"{level}:corebusy_{figure}:rate5m{{{labels}}}"
                seen[query] = only(prometheus.query(query, at=ended + 0.1))
                expected[query] = figures[figure]
        return seen, expected

    # The two windows differ by up to a scrape at each end, where a burst of other work may fall.
    for _ in range(5):
        seen, expected = measure()
        if seen == approx(expected, rel=0.02):
            break
    print("worst difference:", max((abs(seen[key] / expected[key] - 1), key) for key in seen))
    assert seen == approx(expected, rel=0.02)
    assert prometheus.query("max_over_time(node_textfile_scrape_error[1m])") == [0]
    assert prometheus.query('ALERTS{alertname=~"CorebusyLostData|CorebusyStale"}') == []
