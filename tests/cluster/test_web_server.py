"""The HTTP side of `bulkhead web`: its port, its tokens and its limits."""

import http.client
import os
import re
import select
import signal
import socket
import ssl

import pytest

from harness import PATIENCE
from web import Web

PING = "/slurm/v0.0.43/ping"
SUBMIT = "/slurm/v0.0.43/job/submit"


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
    web.process.terminate()
    assert web.process.communicate(timeout=PATIENCE) == ("", "")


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
        (f"{chunked}800001\r\n{' ' * 0x800001}\r\n0\r\n\r\n", 413),
        # A body that was not read is not taken for a request.
        (f"{get}Content-Length: {len(inner)}\r\n\r\n{inner}", 200),
        (f"POST {SUBMIT} HTTP/1.1\r\nContent-Length: {len(inner)}\r\n\r\n{inner}", 401),
    ]:
        assert statuses(exchange(web, request)) == [status], request[:200]
    assert "script not specified" in exchange(web, f"{chunked}1\r\n{{\r\n1\r\n}}\r\n0\r\n\r\n")
    # curl calls any body a form, unless it is told otherwise.
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "script not specified" in web.ask("POST", SUBMIT, "{}" + " " * 9000, headers=form).text
    assert exchange(web, f"GET /slurm/v0.0.43/jobs HTTP/1.0\r\n{token}\r\n").endswith("\n}\n")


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
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError as error:
        pytest.skip(f"needs IPv6 on the loopback interface: {error}")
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
