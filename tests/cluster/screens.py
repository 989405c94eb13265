"""A command on a pseudo-terminal, and what a person would see there."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time

import pyte
import pytest

from harness import PATIENCE


class Screen:
    def __init__(self, cluster, command, env, rows, columns):
        self.keys, self.device = os.openpty()
        self.cells = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.cells)
        self.written = b""
        self.resize(rows, columns)
        self.ordinary = termios.tcgetattr(self.device)
        # pyte is nearest to the console of Linux.
        environment = cluster.environment | {"TERM": "linux", "LC_ALL": "C.UTF-8"} | env
        self.process = subprocess.Popen(
            ["env", "--default-signal", "setsid", "--ctty", *map(str, command)], cwd=cluster.work,
            env=environment, stdin=self.device, stdout=self.device, stderr=self.device)

    def resize(self, rows, columns):
        self.cells.resize(rows, columns)
        fcntl.ioctl(self.keys, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.keys, text.encode())

    def read(self, seconds):
        """Returns whether anything came."""
        if not select.select([self.keys], [], [], seconds)[0]:
            return False
        data = os.read(self.keys, 65536)
        self.written += data
        self.stream.feed(data)
        return True

    def text(self):
        rows = ("".join(self.cells.buffer[y][x].data for x in range(self.cells.columns))
                for y in range(self.cells.lines))
        return "\n".join(row.rstrip() for row in rows).rstrip()

    def until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text()}"
            self.read(0.1)
        return value

    def expect(self, pattern):
        return self.until(lambda: re.search(pattern, self.text(), re.M), pattern)

    def finish(self):
        """Returns the exit status, once everything that the command wrote is on the screen."""
        self.until(lambda: self.process.poll() is not None, "the command to end")
        while self.read(0):
            pass
        return self.process.returncode

    def is_restored(self):
        return termios.tcgetattr(self.device) == self.ordinary and not self.cells.cursor.hidden

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)
        os.close(self.device)


@pytest.fixture
def open_screen(site):
    opened = []

    def start(*command, env=None, rows=24, columns=100):
        opened.append(Screen(site, command, env or {}, rows, columns))
        return opened[-1]

    yield start
    for screen in opened:
        screen.close()
