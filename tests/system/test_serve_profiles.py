"""serve --profiles, with Go's pprof for a client."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness.metrics import Endpoint
from harness.pprof import top
from harness.process import wait_until

PATH = "/debug/pprof/profile"


def children_of(endpoint):
    pid = endpoint.process.pid
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def start_long_profile(endpoint):
    client = endpoint.connect()
    client.sendall(f"GET {PATH}?seconds=300 HTTP/1.1\r\nHost: x\r\n\r\n".encode())
    wait_until(lambda: children_of(endpoint))
    return client


def test_profiles_are_off_by_default(corebusy):
    assert Endpoint(corebusy).request(path=f"{PATH}?seconds=1").status == 404


@pytest.mark.sanitize
def test_pprof_fetches_a_profile_while_scrapes_go_on(corebusy, workloads, tmp_path, monkeypatch):
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))
    workloads.start("spin", seconds=60)
    endpoint = Endpoint(corebusy, "--profiles")
    url = "http://{}:{}{}?seconds=1".format(*endpoint.address, PATH)
    earlier, slowest_s = endpoint.scrape(), 0
    with ThreadPoolExecutor() as pool:
        fetch = pool.submit(top, url)
        while not fetch.done():
            start = time.monotonic()
            later = endpoint.scrape()
            slowest_s = max(slowest_s, time.monotonic() - start)
            later.assert_follows(earlier)
            earlier = later
            time.sleep(0.02)
    assert fetch.result()["run_spin"][1] > 0.1e9
    assert slowest_s < 0.5 and not children_of(endpoint)


@pytest.mark.sanitize
def test_limits_and_a_client_that_leaves(corebusy):
    endpoint = Endpoint(corebusy, "--profiles")
    for query in ("seconds=0", "seconds=301", "seconds=-1", "seconds=1.5", "seconds=", "seconds"):
        assert endpoint.request(path=f"{PATH}?{query}").status == 400, query
    assert endpoint.request("HEAD", PATH).status == 405
    with start_long_profile(endpoint):
        assert endpoint.request(path=f"{PATH}?seconds=1").status == 429
    wait_until(lambda: not children_of(endpoint))

    with start_long_profile(endpoint):
        (child,) = children_of(endpoint)
        assert "failed" not in endpoint.process.stop().expect().stderr
    wait_until(lambda: not Path(f"/proc/{child}/exe").exists())
