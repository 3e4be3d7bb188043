"""Names are right from inside namespaces that renumber processes or shift clocks."""

import subprocess

import pytest
from harness.output import parse_reports
from harness.paths import COREBUSY, WORKLOADS
from harness.process import run
from harness.profiles import heaviest, share

FORK_AS_PID = 'as_pid() { echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid; shift; "$@" & };'


def test_the_pid_means_another_process_in_the_proc_that_is_mounted():
    # PID 500 is spin_cxx in the outer namespace, whose /proc stays, and spin_pie in the inner one.
    inner = f'{FORK_AS_PID} as_pid 500 "$0" 60; sleep 0.1; "$1" profile -d 0.2 --format json'
    outer = f'{FORK_AS_PID} as_pid 500 "$0" 60; exec unshare -pf sh -ec "$@"'
    programs = [WORKLOADS / "spin_cxx", inner, WORKLOADS / "spin_pie", COREBUSY]
    result = run("unshare", "-pf", "--mount-proc", "sh", "-ec", outer, *programs)
    (report,) = parse_reports(result.stdout)
    assert heaviest(report, comm="spin_pie") == ("spin_pie", "hot")


@pytest.mark.parametrize("offset_s", [86400, -5])
def test_an_exec_seen_from_a_time_namespace(corebusy, spawn, offset_s):
    script = 'read _; while [ $((i += 1)) -lt 200000 ]; do :; done; exec "$0" 0.3'
    shifted = ["unshare", "--time", f"--monotonic={offset_s}", f"--boottime={offset_s}", "--fork"]
    shell = spawn("sh", "-c", script, WORKLOADS / "spin_pie", stdin=subprocess.PIPE)
    profiler = corebusy.start("profile", "-p", shell.pid, "--format=json", prefix=shifted)
    shell.popen.stdin.close()
    report = profiler.wait().expect().report
    assert heaviest(report, comm="spin_pie") == ("spin_pie", "hot")
    assert heaviest(report, comm="sh", dso="dash") and share(report, symbol="[unknown]") < 2
