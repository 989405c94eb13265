"""srun --pty, driven through a terminal of the test's own."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import termios

import pytest

from harness import PATIENCE, wait_for


class Terminal:
    def __init__(self, cluster, *command):
        self.keys, self.device = os.openpty()
        self.resize(30, 100)
        self.ordinary = self.modes()
        self.screen = ""
        self.process = subprocess.Popen(
            ["env", "--default-signal", "setsid", "--ctty", *command], cwd=cluster.work,
            env=cluster.environment | {"PS1": "ready>"}, stdin=self.device, stdout=self.device, stderr=self.device)

    def modes(self):
        return termios.tcgetattr(self.device)

    def resize(self, rows, columns):
        fcntl.ioctl(self.keys, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.keys, text.encode())

    def expect(self, text):
        while text not in self.screen:
            assert select.select([self.keys], [], [], PATIENCE)[0], f"no {text!r} in {self.screen!r}"
            self.screen += os.read(self.keys, 4096).decode(errors="replace")
        self.screen = self.screen.split(text, 1)[1]

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)
        os.close(self.device)


@pytest.fixture
def open_terminal(cluster):
    opened = []

    def start(*command):
        opened.append(Terminal(cluster, *command))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.close()


@pytest.mark.parametrize("prefix", [[], ["salloc", "-n2"]])
def test_a_shell_has_a_window_and_job_control(open_terminal, prefix):
    terminal = open_terminal(*prefix, "srun", "--pty", "bash", "--norc")
    terminal.expect("ready>")
    terminal.type("stty size\r")
    terminal.expect("30 100")
    terminal.resize(41, 77)
    terminal.type("until [ \"$(stty size)\" = '41 77' ]; do sleep 0.05; done; echo $((6 * 7))x\r")
    terminal.expect("42x")
    terminal.type("sh -c 'echo $((7 * 7))x; exec sleep 1000'\r")
    terminal.expect("49x")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("kill -9 %1; exec sh -c 'exit 5'\r")
    assert terminal.process.wait(PATIENCE) == 5
    assert terminal.modes() == terminal.ordinary


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGXCPU, signal.SIGRTMIN])
def test_the_terminal_is_restored_when_srun_is_signalled(cluster, open_terminal, number):
    terminal = open_terminal("srun", "--pty", "sh", "-c", "echo ready; exec sleep 1000")
    terminal.expect("ready")
    assert terminal.modes() != terminal.ordinary
    terminal.process.send_signal(number)
    terminal.process.wait(PATIENCE)
    assert terminal.modes() == terminal.ordinary
    wait_for(lambda: not cluster.queue(), "the job to end")


def test_without_a_terminal_the_task_runs_without_one(cluster):
    result = cluster.attempt("srun", "--pty", "sh", "-c", "test -t 0 || echo plain")
    assert (result.returncode, result.stdout) == (0, "plain\n")
    assert "disregarding --pty" in result.stderr
