"""The endpoint of `serve`: where it listens, its limits, and scrapers that behave badly."""

import contextlib
import os
import select
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pytest import approx

from harness.metrics import Endpoint, Metrics
from harness.process import wait_until
from harness.workloads import WORK_CPU

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n"
MOST_CONNECTIONS = 64
REQUEST_TIME_S = 10
IN_PRIVATE_NETWORK = ["unshare", "--net"]


def listening_addresses(pid):
    """Of the process's whole network namespace, as /proc writes them."""
    tables = [path.read_text() for path in Path(f"/proc/{pid}/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table.splitlines()]
    return [row[1] for row in rows if row[3] == "0A"]


def socket_count(pid):
    count = 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += os.readlink(descriptor).startswith("socket:")
    return count


def read_to_end(client):
    received = b""
    with contextlib.suppress(ConnectionResetError):
        while block := client.recv(65536):
            received += block
    return received


@pytest.mark.parametrize(
    "args, expected",
    [
        ([], [f"0100007F:{9847:04X}"]),
        (["--listen", "9100"], [f"0100007F:{9100:04X}"]),
        (["--listen", ":9100"], [f"0100007F:{9100:04X}"]),
        (["--listen", "0.0.0.0:9100"], [f"00000000:{9100:04X}"]),
        (["--textfile", "corebusy.prom"], []),
    ],
)
def test_listens_on_loopback_unless_told_otherwise(corebusy, tmp_path, args, expected):
    server = corebusy.start("serve", *args, prefix=IN_PRIVATE_NETWORK, cwd=tmp_path)
    assert listening_addresses(server.pid) == expected


@pytest.mark.sanitize
@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:65536", "name:80", "::1:80"])
def test_bad_address_is_a_usage_error(corebusy, address):
    args = "serve", "--listen", address, "-d", "10ms"
    result = corebusy.run(*args, prefix=IN_PRIVATE_NETWORK, status=2)
    assert ("127.0.0.1:9847" if address else "--listen") in result.stderr


@pytest.mark.sanitize
def test_port_is_refused_while_taken_and_free_right_after(corebusy):
    first = Endpoint(corebusy)
    address = "{}:{}".format(*first.address)
    refusal = corebusy.run("serve", "--listen", address, status=1).stderr
    assert address in refusal and "--listen" in refusal
    with first.connect() as client:
        client.sendall(REQUEST)
        assert client.recv(1)
        first.process.stop(signal.SIGTERM).expect(0)
        Endpoint(corebusy, listen=address).scrape()


@pytest.mark.sanitize
def test_answers_only_small_requests_for_metrics(corebusy):
    endpoint = Endpoint(corebusy)
    assert endpoint.request().getheader("Content-Type").startswith("text/plain; version=0.0.4")
    assert endpoint.request(path="/metrics?x=1").status == 200
    assert endpoint.request("HEAD").status == 200
    assert endpoint.request(headers={"X-Padding": "a" * 7000}).status == 200
    assert endpoint.request(path="/other").status == 404
    assert endpoint.request("DELETE").status in (405, 501)
    for request in [
        REQUEST[:-2] + b"X-Padding: " + b"a" * 9000 + b"\r\n\r\n",
        REQUEST[:-2] + b"X-Padding: a\r\n" * 1000 + b"\r\n",
        b"GET /" + b"a" * 9000,
        REQUEST[:-2] + b"Content-Length: 1000000000\r\n\r\n",
        b"\x16\x03\x01\x00\xff\r\n\r\n",  # a scraper set to https
    ]:
        with endpoint.connect() as client:
            client.settimeout(REQUEST_TIME_S / 2)  # so that it is not the time limit that ends it
            client.sendall(request)
            assert b"corebusy_" not in read_to_end(client), request[:60]
    endpoint.scrape()
    assert "aaaa" not in endpoint.process.stop().expect(0).stderr  # clients cannot fill the log


@pytest.mark.sanitize
def test_answers_a_client_that_has_finished_sending(corebusy):
    """As `printf ... | nc -N` and some health checks do."""
    with Endpoint(corebusy).connect() as client:
        client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        client.shutdown(socket.SHUT_WR)
        Metrics(read_to_end(client).partition(b"\r\n\r\n")[2])


@pytest.mark.sanitize
def test_idle_connections_are_limited_and_lock_nobody_out(corebusy, cleanup):
    endpoint = Endpoint(corebusy)
    before = socket_count(endpoint.process.pid)
    clients = []
    for _ in range(6):  # in batches that fit the listen queue
        clients += [cleanup.enter_context(endpoint.connect()) for _ in range(MOST_CONNECTIONS // 2)]
        endpoint.scrape()
    assert MOST_CONNECTIONS / 2 < socket_count(endpoint.process.pid) - before <= MOST_CONNECTIONS
    for client in clients:
        client.close()
    wait_until(lambda: socket_count(endpoint.process.pid) == before, REQUEST_TIME_S / 2)
    endpoint.process.stop().expect(0)


def test_slow_clients_are_cut_off_and_stall_nothing(corebusy, cleanup, tmp_path):
    textfile = tmp_path / "corebusy.prom"
    endpoint = Endpoint(corebusy, "--textfile", textfile, "-I", "50ms")
    before = socket_count(endpoint.process.pid)
    started = time.monotonic()
    silent, trickling, not_reading = (cleanup.enter_context(endpoint.connect()) for _ in range(3))
    trickling.sendall(REQUEST[:-2] + b"X-Slow: ")
    # The answers to these are more than the kernel's socket buffers hold.
    not_reading.setblocking(False)
    not_reading.send(REQUEST * 10_000)

    last = endpoint.scrape()
    while not select.select([trickling], [], [], 0.5)[0]:
        assert time.monotonic() - started < 2 * REQUEST_TIME_S
        with contextlib.suppress(ConnectionError):
            trickling.send(b"a")
        # Before the scrape, so that only the interval's own timer can have advanced it.
        wait_until(lambda: Metrics(textfile.read_bytes()).read_at > last.read_at, 2)
        earlier, last = last, endpoint.scrape()
        last.assert_follows(earlier)
    assert time.monotonic() - started >= REQUEST_TIME_S - 0.1
    assert read_to_end(trickling) == read_to_end(silent) == b""
    wait_until(lambda: socket_count(endpoint.process.pid) == before, REQUEST_TIME_S / 2)


@pytest.mark.sanitize
def test_pipelined_requests_are_all_answered_in_order(corebusy):
    with Endpoint(corebusy).connect() as client:
        client.sendall(REQUEST * 499 + REQUEST[:-2] + b"Connection: close\r\n\r\n")
        responses = read_to_end(client).split(b"HTTP/1.1 200 OK\r\n")[1:]
    assert len(responses) == 500
    scrapes = [Metrics(response.partition(b"\r\n\r\n")[2]) for response in responses]
    for earlier, later in zip(scrapes, scrapes[1:]):
        later.assert_follows(earlier)


def test_clients_that_ask_and_never_read_hold_little_of_the_kernels_memory(corebusy, cleanup):
    endpoint = Endpoint(corebusy)

    def queued_bytes():
        """In the server's sockets, those that it has closed included."""
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        own = [row for row in rows if row[1].endswith(f":{endpoint.address[1]:04X}")]
        return sum(int(queue, 16) for row in own for queue in row[4].split(":"))

    def has_settled():
        before = queued_bytes()
        time.sleep(0.1)
        return queued_bytes() == before

    for _ in range(6):
        for _ in range(MOST_CONNECTIONS // 2):
            client = cleanup.enter_context(endpoint.connect())
            client.setblocking(False)
            client.send(REQUEST * 5000)
        wait_until(has_settled)
        print(queued_bytes())
        assert 0 < queued_bytes() < MOST_CONNECTIONS * 256 * 1024
    endpoint.scrape()


@pytest.mark.sanitize
def test_clients_that_leave_before_the_answer_do_no_harm(corebusy):
    endpoint = Endpoint(corebusy)
    for _ in range(50):
        with endpoint.connect() as client:
            client.sendall(REQUEST * 20)
    endpoint.scrape()
    endpoint.process.stop().expect(0)


@pytest.mark.accounting
def test_concurrent_scrapers_do_not_change_each_others_figures(corebusy, workloads):
    workloads.start("spin", seconds=60, cpu=WORK_CPU)
    endpoint = Endpoint(corebusy, "-I", "1h")
    end = time.monotonic() + 1

    def keep_scraping(_):
        bodies = []
        while time.monotonic() < end:
            bodies.append(endpoint.request().data)
        return bodies

    with ThreadPoolExecutor(8) as pool:
        histories = list(pool.map(keep_scraping, range(8)))
    for history in histories:
        scrapes = [Metrics(body) for body in dict.fromkeys(history)]
        for earlier, later in zip(scrapes, scrapes[1:]):
            later.assert_follows(earlier)
        first, last = scrapes[0], scrapes[-1]
        assert last.read_at - first.read_at > 0.5
        for name in ("cpu_observed_seconds_total", "cpu_busy_seconds_total"):
            grown = last.value(name, cpu=WORK_CPU) - first.value(name, cpu=WORK_CPU)
            assert grown == approx(last.read_at - first.read_at, rel=0.02), name
