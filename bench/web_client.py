"""A client of `bulkhead web` or slurmrestd, and the timing of its calls and of commands."""

import contextlib
import http.client
import json
import os
import pwd
import statistics
import subprocess
import sys
import time
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from typing import Any

# A figure is the median of so many calls, or of as many as begin within so many seconds.
MOST_CALLS = 101
SECONDS_FOR_A_FIGURE = 0.7
PIECE = 1 << 16


def run(*command: str) -> str:
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True).strip()


def print_figure(name: str, value: float, unit: str) -> None:
    print(name, f"{value:.0f}" if value >= 100 else f"{value:.3g}", unit, flush=True)


def figure(name: str, call: Callable[[], Iterable[bytes]], mark: bytes, count: int,
           most_calls: int = MOST_CALLS) -> None:
    """Each call must give `mark` at least `count` times. Keeping a long output would cost more than making it."""
    times: list[float] = []
    while len(times) < most_calls and sum(times) < SECONDS_FOR_A_FIGURE:
        began = time.perf_counter()
        found, last = 0, b""
        for piece in call():
            across = last[1 - len(mark):] + piece[:len(mark) - 1]
            found += across.count(mark) + piece.count(mark)
            last = piece if len(piece) >= len(mark) else last + piece
        times.append(time.perf_counter() - began)
        if found < count:
            sys.exit(f"{name} gave {mark!r} {found} times, not {count}: {last[-2000:]!r}")
    print_figure(name, 1000 * statistics.median(times), "ms")


def command_figure(name: str, command: str, mark: bytes, count: int) -> None:
    def output() -> Iterator[bytes]:
        with subprocess.Popen(command.split(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            while piece := os.read(process.stdout.fileno(), PIECE):
                yield piece
        if process.returncode != 0:
            sys.exit(f"{command} ended with {process.returncode}")

    figure(name, output, mark, count)


class Client:
    """It keeps its connection for as long as the server does."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.token = token
        # Older releases of slurmrestd need the name.
        self.credentials = {"X-SLURM-USER-TOKEN": token, "X-SLURM-USER-NAME": pwd.getpwuid(os.getuid()).pw_name}
        self.connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc)

    def open(self, path: str, method: str = "GET", body: Any = None, status: int = 200) -> http.client.HTTPResponse:
        headers = self.credentials | {"Content-Type": "application/json"}
        self.connection.request(method, path, json.dumps(body).encode() if body else None, headers)
        response = self.connection.getresponse()
        if response.status != status:
            sys.exit(f"{method} {path} gave {response.status}: {response.read(2000)!r}")
        return response

    def call(self, path: str, method: str = "GET", body: Any = None, status: int = 200) -> bytes:
        return self.open(path, method, body, status).read()

    def pieces(self, path: str) -> Iterator[bytes]:
        response = self.open(path)
        while piece := response.read(PIECE):
            yield piece

    def figure(self, name: str, path: str, mark: bytes, count: int = 1, most_calls: int = MOST_CALLS) -> None:
        # The server closes a connection that has been idle for long.
        self.connection.close()
        figure(name, lambda: self.pieces(path), mark, count, most_calls)


@contextlib.contextmanager
def web_server() -> Iterator[tuple[int, Client]]:
    """The process of a new `bulkhead web`, and a client of it."""
    token = run("scontrol", "token", "lifespan=86400").removeprefix("SLURM_JWT=")
    with subprocess.Popen(["bulkhead", "web", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE,
                          text=True) as server:
        try:
            assert server.stdout is not None
            yield server.pid, Client(server.stdout.readline().split()[-1], token)
        finally:
            server.terminate()
