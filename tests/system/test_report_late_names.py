"""A perf map that is written after the recording names its code, if it is that very process's."""

from pathlib import Path

import pytest
from harness.process import wait_until
from harness.profiles import share, values


@pytest.mark.sanitize
def test_a_late_map_gives_names_only_while_its_process_runs(corebusy, workloads, cleanup, tmp_path):
    jit = workloads.start("jit", delay=1.5, seconds=60)
    perf_map = Path(f"/tmp/perf-{jit.pid}.map")
    perf_map.unlink(missing_ok=True)
    cleanup.callback(perf_map.unlink, missing_ok=True)
    recording = tmp_path / "run"
    corebusy.run("record", "-p", jit.pid, "-I", 0.1, "-n", 2, "--samples", "-o", recording)
    assert not perf_map.exists(), "the recording took so long that the map is not late"
    wait_until(lambda: perf_map.exists() and perf_map.read_text().endswith("\n"))

    for options in ([], ["-I", 0.1]):
        for report in corebusy.reports("report", recording, *options):
            assert share(report, symbol="jitted loop") == share(report, dso=perf_map.name) > 0
            assert "JIT names" not in report["unavailable"]
    assert any("jitted loop" in values(each, "symbol") for each in corebusy.reports("report", recording, "-D"))

    jit.stop()
    report = corebusy.report("report", recording)
    assert share(report, symbol=f"{perf_map.name}+0x...") == share(report, dso=perf_map.name) > 0
    assert "perf-PID.map" in report["unavailable"]["JIT names"]
