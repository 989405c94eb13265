"""The HTTP side of `bulkhead web`: its port, its tokens and its limits."""

import contextlib
import ctypes
import http.client
import os
import re
import resource
import select
import signal
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ONE_NODE, PATIENCE, read_process_file, wait_for
from hosts import network
from web import Web

PING = "/slurm/v0.0.43/ping"
SUBMIT = "/slurm/v0.0.43/job/submit"
PER_PEER, TOTAL, WAITING = 128, 512, 1024


def connect(web):
    return socket.create_connection((web.host, web.port), PATIENCE)


def exchange(web, request):
    """Sends the bytes, and returns all that comes until the server closes the connection."""
    with connect(web) as connection, connection.makefile("rb") as stream:
        connection.sendall(request.encode())
        connection.shutdown(socket.SHUT_WR)
        return stream.read().decode(errors="replace")


def statuses(text):
    return [int(status) for status in re.findall(r"^HTTP/1.1 (\d+)", text, re.MULTILINE)]


def need_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError as error:
        pytest.skip(f"needs IPv6 on the loopback interface: {error}")


@pytest.fixture
def send():
    """Opens a connection, as the user `uid` or from the address `source`, and sends the words."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as connections:
        def open_and_send(web, words="", uid=None, source=""):
            own = os.geteuid()
            os.seteuid(uid or own)
            try:
                connection = socket.create_connection((web.host, web.port), PATIENCE, (source, 0))
            finally:
                os.seteuid(own)
            connections.enter_context(connection).sendall(words.encode())
            return connection
        yield open_and_send


def request_of(web, method="GET", path=PING, more=""):
    return f"{method} {path} HTTP/1.1\r\nX-SLURM-USER-TOKEN: {web.token()}\r\n{more}\r\n"


def reply_on(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        response.read()
        return response


def showing(event, connections, seconds=0):
    poller = select.poll()
    for connection in connections:
        poller.register(connection, event)
    ready = dict(poller.poll(1000 * seconds))
    return [connection for connection in connections if connection.fileno() in ready]


def served_by(web):
    """Each connection that is being served has a thread."""
    return int(re.search(r"Threads:\t(\d+)", read_process_file(web.process.pid, "status"))[1]) - 1


@contextlib.contextmanager
def frozen_agent(cluster):
    """Meanwhile a request that has a token keeps its place, and cannot be displaced."""
    pid = int((cluster.state / "agent-n1.pid").read_text())
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_nothing_is_answered_without_a_good_token(cluster):
    web = Web(cluster)
    token = web.token()
    forged = token[:-8] + ("A" if token[-8] != "A" else "B") + token[-7:]
    for headers in [{}, {"X-SLURM-USER-TOKEN": ""}, {"X-SLURM-USER-TOKEN": "%20"},
                    {"X-SLURM-USER-NAME": "root"}, {"Authorization": "Bearer"},
                    {"Authorization": f"Basic {token}"}, {"X-SLURM-USER-TOKEN": forged},
                    {"X-SLURM-USER-TOKEN": token, "Authorization": "Bearer other"}]:
        reply = web.ask("GET", PING, token="", headers=headers)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), headers
    reply = web.ask("GET", PING, token="", headers={"Authorization": f"bearer {token}"})
    assert reply.status == 200
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    preflight = web.ask("OPTIONS", PING, headers={"Origin": "http://localhost"})
    assert (preflight.status, preflight.headers["Allow"]) == (405, "GET")
    assert "Access-Control-Allow-Origin" not in preflight.headers

    # A token holds for its own request, and not for the connection.
    head = f"GET {PING} HTTP/1.1\r\n"
    replies = exchange(web, f"{head}X-SLURM-USER-TOKEN: {token}\r\n\r\n{head}\r\n")
    assert statuses(replies) == [200, 401]
    replies = exchange(web, "".join(f"{head}X-SLURM-USER-TOKEN: {each}\r\n\r\n"
                                    for each in (token, token, forged, forged, token)))
    assert statuses(replies) == [200, 200, 401, 401, 200]
    web.process.terminate()
    assert web.process.communicate(timeout=PATIENCE) == ("", "")


def test_a_token_that_expires_is_refused_on_the_connection_that_showed_it(cluster, send):
    web = Web(cluster)
    connection = send(web)
    token = cluster.run("scontrol", "token", "lifespan=2").strip().removeprefix("SLURM_JWT=")

    def status_of(path):
        connection.sendall(f"GET {path} HTTP/1.1\r\nX-SLURM-USER-TOKEN: {token}\r\n\r\n".encode())
        return reply_on(connection).status

    wait_for(lambda: status_of(PING) == 401, "the token to expire")
    assert [status_of(path) for path in ("/bulkhead/v1/caller", "/slurm/v0.0.43/jobs")] == [401, 401]


def test_a_malformed_request_is_told_its_fault(cluster):
    web = Web(cluster)
    get = "GET /metrics HTTP/1.1\r\n"
    for head, cause in [("GET /metrics?name=a b HTTP/1.1", "%20"),
                        (get + "Name : value", "Name: value"),
                        (get + "Content-Length: two", "Content-Length is"),
                        (get + "Authorization: Bearer token\r", "Windows")]:
        reply = exchange(web, head + "\r\n\r\n")
        assert statuses(reply) == [400] and cause in reply, reply


def test_requests_have_limits(cluster):
    web = Web(cluster)
    token = f"X-SLURM-USER-TOKEN: {web.token()}\r\n"
    get, post = f"GET {PING} HTTP/1.1\r\n{token}", f"POST {SUBMIT} HTTP/1.1\r\n{token}"
    chunked = f"{post}Transfer-Encoding: chunked\r\n\r\n"
    inner = f"{get}\r\n"
    for request, status in [
        ("nonsense\r\n\r\n", 400),
        (f"GET /{'a' * 9000} HTTP/1.1\r\n\r\n", 414),
        (get + "A: b\r\n" * 6000 + "\r\n", 400),
        (f"{get}Range: bytes={'1-2,' * 2000}1-2\r\n\r\n", 200),
        (f"{post}Content-Length: 9000000\r\n\r\n", 413),
        (f"{post}Content-Length: -1\r\n\r\n", 400),
        (f"{post}Content-Length: 9\r\n\r\n{{}}", 400),
        (f"{post}Content-Length: 2\r\nContent-Encoding: gzip\r\n\r\n{{}}", 415),
        (f"{get}X-SLURM-USER-TOKEN:\r\n\r\n", 200),
        (f"{chunked}800001\r\n{' ' * 0x800001}\r\n0\r\n\r\n", 413),
        (f"{post}Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n{{}}", 400),
        (f"{post}Transfer-Encoding: gzip\r\n\r\n{inner}", 400),
        (f"{get}A: {'b' * 9000}\r\n\r\n", 400),
        # A body that was not read is not taken for a request.
        (f"{get}Content-Length: {len(inner)}\r\n\r\n{inner}", 200),
        (f"POST {SUBMIT} HTTP/1.1\r\nContent-Length: {len(inner)}\r\n\r\n{inner}", 401),
    ]:
        assert statuses(exchange(web, request)) == [status], request[:200]
    assert "script not specified" in exchange(web, f"{chunked}1\r\n{{\r\n1\r\n}}\r\n0\r\n\r\n")
    no_coding = f"{post}Content-Length: 2\r\nContent-Encoding:\r\n\r\n{{}}"
    assert "script not specified" in exchange(web, no_coding)
    # curl calls any body a form, unless it is told otherwise.
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "script not specified" in web.ask("POST", SUBMIT, "{}" + " " * 9000, headers=form).text
    assert exchange(web, f"GET /slurm/v0.0.43/jobs HTTP/1.0\r\n{token}\r\n").endswith("\n}\n")


def test_head_continue_and_old_clients(cluster, send):
    web = Web(cluster)
    heads = exchange(web, request_of(web, "HEAD") + request_of(web, "HEAD", "/slurm/v0.0.43/jobs"))
    assert statuses(heads) == [200, 200] and "{" not in heads
    expect = "Expect: 100-continue\r\nContent-Length: 2\r\n"
    assert statuses(exchange(web, f"POST {SUBMIT} HTTP/1.1\r\n{expect}\r\n")) == [401]
    assert statuses(exchange(web, request_of(web, "POST", SUBMIT, expect) + "{}")) == [100, 400]
    old = "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
    assert reply_on(send(web, old)).headers["Connection"] == "keep-alive"


def test_idle_and_trickling_clients_time_out(cluster, send):
    web = Web(cluster)
    post = request_of(web, "POST", SUBMIT, "Content-Length: 9000\r\n")
    start = time.monotonic()
    silent, answered = send(web), send(web, request_of(web))
    slow_head, slow_body = send(web, "GET / HTTP/1.1\r\nA: "), send(web, post)
    not_reading = send(web, "GET /page/chart.min.js HTTP/1.1\r\n\r\n" * 200)
    seconds = {silent: 20, answered: 20, slow_head: 20, slow_body: 60, not_reading: 60}
    while seconds:
        assert time.monotonic() < start + 60 + PATIENCE, "a connection is held for ever"
        for connection in showing(select.POLLRDHUP, seconds, 1):
            assert time.monotonic() - start >= seconds.pop(connection)
        for connection in seconds.keys() - {silent, answered}:
            with contextlib.suppress(ConnectionError):
                connection.send(b"a")
        if slow_body not in seconds and slow_body.fileno() >= 0:
            assert reply_on(slow_body).status == 400
            slow_body.close()


def check_that_a_peer_waits_alone(web, connect_crowd, connect_other):
    request = request_of(web, more="Connection: close\r\n")
    with frozen_agent(web.cluster):
        crowd = [connect_crowd(request) for _ in range(TOTAL + 10)]
        with connect_other("GET / HTTP/1.1\r\n\r\n") as other:
            assert reply_on(other).status == 200
        wait_for(lambda: served_by(web) == PER_PEER, "the crowd to have its share")
        assert not showing(select.POLLIN, crowd)
    for connection in crowd:
        with connection:
            assert reply_on(connection).status == 200


@pytest.mark.root
@pytest.mark.parametrize("listen", ["127.0.0.1:0", "[::ffff:127.0.0.1]:0"])
def test_on_the_servers_host_a_peer_is_a_user(cluster, send, listen):
    if "::" in listen:
        need_ipv6()
    web = Web(cluster, listen=listen)
    web.host = "127.0.0.1"
    sources = (f"127.1.{number // 200}.{number % 200 + 1}" for number in range(1000))
    check_that_a_peer_waits_alone(web, lambda words: send(web, words, 1001, next(sources)),
                                  lambda words: send(web, words, 1002))


def test_from_another_host_a_peer_is_an_address(network, send):
    server, first, second = (network.add_host(name) for name in ("n1", "first", "second"))
    server.up(conf=ONE_NODE)
    web = Web(server, listen=f"{server.address}:0")

    def send_from(host, words):
        def enter_and_send():
            with open(f"/proc/{host.holder.pid}/ns/net") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            return send(web, words)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(enter_and_send).result()

    check_that_a_peer_waits_alone(web, lambda words: send_from(first, words),
                                  lambda words: send_from(second, words))


@pytest.mark.root
def test_all_peers_together_have_a_limit(cluster, send):
    web = Web(cluster)
    request = request_of(web)
    with frozen_agent(cluster):
        served = [send(web, request, 1001 + number % 5) for number in range(TOTAL)]
        patient = send(web, request, 1006)
        queue = [send(web, request, 1001) for _ in range(WAITING + 9)]
        wait_for(lambda: showing(select.POLLRDHUP, queue) == queue[:10], "the queue to overflow")
        assert served_by(web) == TOTAL and not showing(select.POLLIN, [*served, patient])
        for connection in queue:
            connection.close()
    assert reply_on(patient).status == 200


@pytest.mark.root
def test_slow_clients_with_tokens_give_way_when_all_places_are_taken(cluster, send):
    web = Web(cluster)
    post = request_of(web, "POST", SUBMIT, "Content-Length: 9\r\nExpect: 100-continue\r\n")
    slow = []
    for number in range(TOTAL):
        slow.append(send(web, post, 1001 + number % 4))
        assert statuses(slow[-1].recv(100).decode()) == [100]
    assert reply_on(send(web, request_of(web), 1005)).status == 200
    # It was displaced, and did not time out: that would have had a reply.
    assert b"" in [connection.recv(100) for connection in showing(select.POLLRDHUP, slow)]


def test_busy_connections_of_one_peer_take_turns(cluster, send):
    web = Web(cluster)
    request = request_of(web)
    with frozen_agent(cluster):
        busy = [send(web, request) for _ in range(PER_PEER)]
        queue = [send(web, request) for _ in range(WAITING + 1)]
        wait_for(lambda: showing(select.POLLRDHUP, queue[:1]), "the server to have seen them all")
        for connection in queue:
            connection.close()
    assert reply_on(busy[0]).headers["Connection"] == "close"


def test_a_users_bodies_take_bounded_memory(cluster, send):
    web = Web(cluster)
    size = 8 << 20
    unfinished = request_of(web, "POST", SUBMIT, f"Content-Length: {size}\r\n") + " " * (size - 1)
    uploads = []
    for _ in range(40):
        uploads.append(send(web))
        with contextlib.suppress(ConnectionError):
            uploads[-1].sendall(unfinished.encode())
    assert 429 in [reply_on(each).status for each in showing(select.POLLIN, uploads, PATIENCE)]
    peak = re.search(r"VmHWM:\s+(\d+)", read_process_file(web.process.pid, "status"))[1]
    assert int(peak) < 220 << 10
    assert "script not specified" in web.ask("POST", SUBMIT, {}).text
    for connection in uploads:
        connection.close()
    wait_for(lambda: web.ask("POST", SUBMIT, "{}" + " " * (1 << 20)).status == 400, "room again")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_idle_clients_hold_up_neither_others_nor_the_end(site, stop):
    web = Web(site)
    idle = [connect(web) for _ in range(40)]
    idle[0].sendall(b"GET / HT")
    assert web.ask("GET", PING, token="any").status == 503
    assert "already in use" in site.refusal("bulkhead", "web", "--listen", f"127.0.0.1:{web.port}")
    web.process.send_signal(stop)
    assert web.process.wait(PATIENCE) == 0
    for connection in idle:
        connection.close()


@pytest.mark.parametrize("words", ["", "GET / HT", f"GET {PING} HTTP/1.1\r\nX-SLURM-USER-TOKEN: bad\r\n\r\n"],
                         ids=["silent", "slow", "refused"])
def test_callers_without_a_token_give_way_to_one_that_has_it(cluster, words):
    web = Web(cluster)
    known = http.client.HTTPConnection(web.host, web.port, timeout=PATIENCE)

    def ping():
        known.request("GET", PING, headers={"X-SLURM-USER-TOKEN": web.token()})
        with known.getresponse() as response:
            return response.read() and response.status

    assert ping() == 200
    strangers = [connect(web) for _ in range(300)]
    for connection in strangers:
        connection.sendall(words.encode())
    assert web.ask("GET", PING).status == 200
    # Had they only timed out, so would this older connection.
    assert ping() == 200
    for connection in (known, *strangers):
        connection.close()


def test_it_listens_on_ipv6(site):
    need_ipv6()
    web = Web(site, listen="[::1]:0")
    assert web.url.startswith("http://[::1]:") and web.ask("GET", PING, token="").status == 401


def test_the_default_is_loopback_and_anything_else_warns(namespaces, site):
    for options, where, warns in [([], "127.0.0.1:6820", False),
                                  (["--listen", "0.0.0.0"], "0.0.0.0:6820", True)]:
        server = site.spawn("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-",
                            "bulkhead", "web", *options)
        assert server.stdout.readline() == f"Listening on http://{where}/\n"
        server.terminate()
        assert ("unencrypted" in server.communicate(timeout=PATIENCE)[1]) == warns
    assert "HOST:PORT" in site.refusal("bulkhead", "web", "--listen", "127.0.0.1:99999")


def test_it_serves_tls(cluster):
    cluster.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key.pem",
                "-out", "cert.pem", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    web = Web(cluster, "--tls-cert", "cert.pem", "--tls-key", "key.pem")
    assert web.url.startswith("https:")
    assert statuses(exchange(web, f"GET {PING} HTTP/1.1\r\n\r\n")) == []
    headers = {"Authorization": f"Bearer {web.token()}"}
    trust = ssl.create_default_context(cafile=cluster.work / "cert.pem")
    connection = http.client.HTTPSConnection(web.host, web.port, timeout=PATIENCE, context=trust)
    connection.request("GET", "/openapi/v3", headers=headers)
    assert connection.getresponse().read().endswith(b"}\n")
    connection.close()
    start = "bulkhead", "web", "--listen", "127.0.0.1:0", "--tls-cert", "cert.pem"
    assert "need each other" in cluster.refusal(*start)
    assert "absent.pem: No such file" in cluster.refusal(*start, "--tls-key", "absent.pem")


def test_a_terminal_gets_a_link_that_signs_its_user_in(cluster):
    reader, terminal = os.openpty()
    cluster.spawn("sh", "-c", f"exec bulkhead web --listen 127.0.0.1:0 >{os.ttyname(terminal)}",
                  env={"BULKHEAD_RETRY_SECONDS": str(PATIENCE)})
    shown = ""
    while not (link := re.search(r"http://127.0.0.1:\d+/#token=(\S+)\s", shown)):
        assert select.select([reader], [], [], PATIENCE)[0], shown
        shown += os.read(reader, 4096).decode()
    assert Web(cluster).ask("GET", PING, token=link[1]).status == 200
    os.close(reader)
    os.close(terminal)
