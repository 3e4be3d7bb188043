"""The systemd unit, and the least capabilities that docs/installing.md gives for each feature."""

import base64
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.guest import X86_6_1, X86_6_12
from harness.metrics import Metrics
from harness.paths import COREBUSY, REPO, WORKLOADS
from harness.pprof import top
from harness.process import run

UNIT = REPO / "packaging/corebusy.service"
RECORDER_UNIT = REPO / "packaging/corebusy-record.service"
SYSTEMD = "/lib/systemd/systemd"


def sysctl(name):
    return int(Path("/proc/sys/kernel", name).read_text())


def least_for_this_kernel():
    return ["sys_admin"] if sysctl("perf_event_paranoid") > 2 else ["bpf", "perfmon"]


@pytest.fixture
def run_with(tmp_path):
    """run_with(capabilities, *args) runs corebusy as nobody, in a folder that it may write to."""
    shutil.copy(COREBUSY, tmp_path / "corebusy")
    tmp_path.chmod(0o777)

    def run_unprivileged(capabilities, *args, **options):
        listed = ",".join(["-all", *(f"+{name}" for name in capabilities)])
        sets = (f"--{name}={listed}" for name in ("inh-caps", "ambient-caps", "bounding-set"))
        user = "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"
        return run("setpriv", *user, *sets, "./corebusy", *args, cwd=tmp_path, **options)

    return run_unprivileged


@pytest.mark.parametrize("unit", [UNIT, RECORDER_UNIT], ids=["serve", "record"])
def test_unit_verifies_and_is_hardened(tmp_path, unit):
    # verify wants the program to be installed.
    (tmp_path / "corebusy").symlink_to(COREBUSY)
    installed = 'mount --bind "$0" /usr/local/bin && exec "$@"'
    verify = "systemd-analyze", "verify", "--man=no", unit
    result = run("unshare", "--mount", "sh", "-c", installed, tmp_path, *verify)
    assert result.stdout + result.stderr == ""
    run("systemd-analyze", "security", "--offline=yes", "--threshold=30", unit)


def test_units_capabilities_are_enough_for_every_series(run_with, tmp_path):
    names = re.search(r"^AmbientCapabilities=(.*)", UNIT.read_text(), re.MULTILINE)[1]
    capabilities = names.lower().replace("cap_", "").split()
    outputs = "--listen", "127.0.0.1:0", "--textfile", "a.prom"
    run_with(capabilities, "serve", *outputs, "--by", "cgroup", "--self-cost", "-d", "0.2")
    metrics = Metrics((tmp_path / "a.prom").read_bytes())
    for name in ("cpu_busy", "cgroup_busy", "self_bpf"):
        assert metrics.total(f"{name}_seconds_total") > 0


@pytest.mark.parametrize(
    "args",
    [["stat"], ["stat", "--by", "process"], ["stat", "--by", "cgroup"], ["nmi"], ["profile"]],
    ids=" ".join,
)
def test_least_capabilities_measure(run_with, workloads, args):
    workloads.start("spin", seconds=60)
    report = run_with(least_for_this_kernel(), *args, "-d", "0.2", "--format", "json").report
    assert report["total"]["nmi_count" if args == ["nmi"] else "freq_mhz"] is not None


def test_self_cost_needs_sys_admin(run_with):
    assert "CAP_SYS_ADMIN" in run_with(["bpf", "perfmon"], "--self-cost", status=1).stderr


def test_report_needs_none(run_with):
    run_with(least_for_this_kernel(), "record", "-d", "0.1")
    assert run_with([], "report", "--view", "stat", "--format", "json").report["rows"]


@pytest.mark.parametrize("capabilities", [[], ["bpf"], ["perfmon"]], ids=str)
def test_fewer_are_refused_with_the_remedy(run_with, capabilities):
    assert "CAP_BPF and CAP_PERFMON" in run_with(capabilities, "stat", status=1).stderr


@pytest.mark.parametrize(
    "extra, names_kernel, names_others",
    [([], False, False), (["syslog"], True, False), (["sys_ptrace", "dac_read_search"], False, True)],
    ids=str,
)
def test_symbols_need_more(run_with, spawn, tmp_path, extra, names_kernel, names_others):
    private = Path(shutil.copy(WORKLOADS / "workload", tmp_path))
    private.chmod(0o700)
    spawn(private, "spin", "seconds=60")
    spawn("cat", "/dev/urandom", stdout=subprocess.DEVNULL)
    args = "profile", "-d", "0.3", "--format", "json"
    rows = run_with(least_for_this_kernel() + extra, *args).report["rows"]
    names_kernel |= sysctl("perf_event_paranoid") < 2 and sysctl("kptr_restrict") == 0
    in_kernel = [row["symbol"] for row in rows if "kernel" in row["dso"]]
    assert in_kernel and any(re.fullmatch(r"[a-z_]+", name) for name in in_kernel) == names_kernel
    assert any(row["symbol"] == "hot" for row in rows) == names_others


# Starts systemd as PID 1 of a namespace, with only our unit and the targets that it needs.
RUN_UNDER_SYSTEMD = r"""
    units=/etc/systemd/system
    mkdir -p $units/corebusy.service.d /etc/default /usr/bin /run /var/tmp
    cp corebusy /usr/bin
    cp corebusy.service $units
    echo '[Unit]' >$units/sysinit.target
    printf '[Service]\nStandardOutput=append:/tmp/log\n' >$units/corebusy.service.d/log.conf
    unshare -pfm --mount-proc env container=test systemd --system --unit=corebusy.service \
        --log-target=kmsg --log-level=notice >/dev/null 2>&1 &
    for _ in $(seq 300); do
        ! grep -q serving /tmp/log 2>/dev/null || break
        sleep 0.1
    done
    cat /tmp/log >&2
    dmesg | grep -a systemd >&2 || true
    wget -q -O /dev/null http://127.0.0.1:9847/metrics
    vm-nmi 3 1
"""
AS_SHIPPED = """
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 3 ]
"""
AS_THE_MANUAL_SUGGESTS = """
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    mkdir -p /etc/default /etc/systemd/system/corebusy.service.d
    cp capabilities.conf /etc/systemd/system/corebusy.service.d
    echo 'ARGS="--listen 9847 --by cgroup --textfile /run/corebusy/corebusy.prom"' \
        >/etc/default/corebusy
"""


def serve_under_systemd(guest, setup, read_metrics, files=()):
    """The service's metrics, and the capabilities that it has."""
    process = "$(dirname $(grep -lx corebusy /proc/[0-9]*/comm))"
    status = f"grep -E '^(Uid|CapEff|Seccomp):' {process}/status | sed 's/^/# /'"
    script = f"{setup}{RUN_UNDER_SYSTEMD}    {status}\n    {read_metrics}\n"
    result = guest.run({"service": script}, files=[UNIT, SYSTEMD, *files])["service"].expect()
    assert "# Seccomp:\t2" in result.stdout and "# Uid:\t0" not in result.stdout
    metrics = Metrics(result.stdout)
    assert metrics.value("nmi_handler_calls_total", cpu=1, handler="nmi_cpu_backtrace_handler") == 3
    assert metrics.total("cpu_busy_seconds_total") > 0
    return metrics, int(re.search(r"CapEff:\t(\w+)", result.stdout)[1], 16)


@pytest.mark.guest
def test_unit_works_as_shipped_on_debians_kernel():
    # A scrape reuses figures that are very fresh.
    scrape = "sleep 0.1; wget -q -O - http://127.0.0.1:9847/metrics"
    _, capabilities = serve_under_systemd(X86_6_1, AS_SHIPPED, scrape)
    assert capabilities == 1 << 21 | 1 << 34  # CAP_SYS_ADMIN, CAP_SYSLOG


@pytest.mark.guest
def test_unit_works_with_the_manuals_fewer_capabilities(tmp_path):
    manual = (REPO / "docs/installing.md").read_text()
    drop_in = tmp_path / "capabilities.conf"
    drop_in.write_text(re.search(r"```ini\n(.*?)```", manual, re.DOTALL)[1])
    read = """cd /proc/$(pidof systemd)/root/run
        for _ in $(seq 300); do
            ! grep -q 'calls_total{cpu="1",handler="nmi_cpu_backtrace_handler"} 3$' corebusy/*.prom || break
            sleep 0.1
        done
        stat -c '# %n %A' corebusy corebusy/corebusy.prom; cat corebusy/corebusy.prom"""
    metrics, capabilities = serve_under_systemd(X86_6_12, AS_THE_MANUAL_SUGGESTS, read, [drop_in])
    assert capabilities == 1 << 34 | 1 << 38 | 1 << 39  # CAP_SYSLOG, CAP_PERFMON, CAP_BPF
    # So that node_exporter, which is another user, can read it.
    assert "# corebusy drwxr-xr-x\n# corebusy/corebusy.prom -rw-r--r--" in metrics.text
    assert "corebusy.service" in metrics.labels("cgroup_busy_seconds_total", "name")


RECORD_UNDER_SYSTEMD = r"""
    units=/etc/systemd/system
    mkdir -p $units/corebusy-record.service.d /usr/bin /run /var/tmp /var/lib
    cp corebusy /usr/bin
    cp corebusy-record.service $units
    echo '[Unit]' >$units/sysinit.target
    printf '[Service]\nStandardOutput=append:/tmp/log\n' >$units/corebusy-record.service.d/log.conf
    unshare -pfm --mount-proc env container=test sh -c 'workload spin seconds=100 &
        exec systemd --system --unit=corebusy-record.service --log-target=kmsg' >/dev/null 2>&1 &
    for _ in $(seq 60); do
        sleep 0.5
        ! corebusy report /var/lib/corebusy --comm workload --from 1s >/dev/null 2>&1 || break
    done
    cat /tmp/log >&2
    corebusy report /var/lib/corebusy --comm workload --format json
"""


@pytest.mark.guest
def test_recorder_unit_names_the_code_of_other_users():
    files = [RECORDER_UNIT, SYSTEMD]
    result = X86_6_1.run({"recorder": RECORD_UNDER_SYSTEMD}, files=files)["recorder"]
    assert result.report["rows"][0]["symbol"] == "hot", result.stderr


@pytest.mark.guest
def test_unit_serves_named_profiles_with_the_manuals_drop_in(tmp_path):
    manual = (REPO / "docs/prometheus.md").read_text()
    drop_in = tmp_path / "profiles.conf"
    drop_in.write_text(re.search(r"```ini\n(.*?)```", manual, re.DOTALL)[1])
    setup = """
    mkdir -p /etc/default /etc/systemd/system/corebusy.service.d
    cp profiles.conf /etc/systemd/system/corebusy.service.d
    echo ARGS=--profiles >/etc/default/corebusy
"""
    fetch = """
    nsenter -t $(pidof systemd) -p -m $(which workload) spin seconds=60 &
    wget -q -O profile 'http://127.0.0.1:9847/debug/pprof/profile?seconds=1' || { cat /tmp/log >&2; false; }
    base64 profile
"""
    result = X86_6_1.run({"service": setup + RUN_UNDER_SYSTEMD + fetch}, files=[UNIT, SYSTEMD, drop_in])
    (tmp_path / "profile").write_bytes(base64.b64decode(result["service"].expect().stdout))
    assert top(tmp_path / "profile")["hot"][0] > 0.1e9
