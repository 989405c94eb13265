"""A virtual machine whose process 1 is systemd, with the kernel that scripts/guest-run keeps."""

import base64
import os
import shlex
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from installing import SOURCE, run
from roots import LONG

KERNEL = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "bulkhead-guest/kernel")
SLOW = 1200  # seconds for anything, on an emulated processor

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /dev /new
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done
mount -t ext4 /dev/vda /new
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,ro shared /new/mnt
exec switch_root /new /sbin/init
"""
# It runs each line that comes in on the second serial port.
SERVER = """exec <>/dev/ttyS1 >&0
stty raw -echo
echo booted
while read -r script; do
    base64 -d <<<"$script" >/run/script
    bash -eo pipefail /run/script </dev/null &>/run/output
    echo "$? $(base64 -w0 /run/output)"
done
"""
SERVER_UNIT = """[Unit]
After=multi-user.target
[Service]
ExecStart=/bin/bash /server
IgnoreSIGPIPE=no
"""


class Guest:
    def __init__(self, connection):
        connection.settimeout(SLOW)
        self.port = connection.makefile("rwb")

    def await_boot(self):
        assert self.port.readline().strip() == b"booted"

    def send(self, script):
        self.port.write(base64.b64encode(script.encode()) + b"\n")
        self.port.flush()

    def attempt(self, script):
        """Returns the status of a script that root runs, and its output and errors."""
        self.send(script)
        status, _, output = self.port.readline().partition(b" ")
        return int(status), base64.b64decode(output).decode().strip()

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"{script}:\n{output}\n{self.attempt('journalctl -n 40')[1]}"
        return output

    def log_in(self, user, script):
        """Runs it in a session of its own."""
        return self.run(f"su --login {user} -c {shlex.quote('set -e; ' + script)}")

    def wait_until(self, condition):
        self.run(f"until {condition}; do ((SECONDS < {SLOW // 2})); sleep 1; done &>/dev/null")

    def reboot(self):
        self.send("systemctl reboot; sleep infinity")
        # The script may or may not be answered as it is stopped.
        while (line := self.port.readline()).strip(b"\0\r\n ") != b"booted":
            assert line, "the guest has gone"


def make_initrd(directory):
    if not KERNEL.exists():
        run(SOURCE / "scripts/guest-run", "--", "true", timeout=LONG)
    tree = directory / "initrd"
    shutil.copytree(KERNEL / "modules", tree / "modules")
    (tree / "bin").mkdir()
    shutil.copy("/bin/busybox", tree / "bin")
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    run("sh", "-c", "find . | cpio -o -H newc --quiet >../initrd.cpio", cwd=tree)
    return directory / "initrd.cpio"


@contextmanager
def booted(root, shared):
    """Boots a copy of the root, with `shared` at /mnt. It has no network."""
    directory = root.path.parent
    (root.path / "server").write_text(SERVER)
    (root.path / "etc/systemd/system/server.service").write_text(SERVER_UNIT)
    (root.path / "etc/hostname").write_text("guest\n")
    (root.path / "etc/hosts").write_text("127.0.0.1 localhost guest\n")
    run("mkfs.ext4", "-q", "-d", root.path, directory / "disk", "2G")
    ours, theirs = socket.socketpair()
    qemu = subprocess.Popen([
        "qemu-system-x86_64", "-nodefaults", "-nic", "none", "-display", "none", "-accel", "tcg",
        "-cpu", "Nehalem,+rdrand", "-smp", "2", "-m", "1024",
        "-serial", f"file:{directory}/console",
        "-chardev", f"socket,id=port,fd={theirs.fileno()}", "-serial", "chardev:port",
        "-drive", f"file={directory}/disk,format=raw,if=virtio,cache=unsafe",
        "-virtfs", f"local,mount_tag=shared,path={shared},security_model=none,readonly=on",
        "-kernel", KERNEL / "vmlinux", "-initrd", make_initrd(directory),
        "-append", "console=ttyS0 loglevel=4 mitigations=off cryptomgr.notests tsc=reliable "
                   "no_timer_check systemd.wants=server.service systemd.mask=getty.target "
                   f"systemd.default_timeout_start_sec={SLOW}",
    ], stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    theirs.close()
    try:
        guest = Guest(ours)
        guest.await_boot()
        yield guest
    finally:
        qemu.kill()
        qemu.wait()
        print((directory / "console").read_text(errors="replace")[-2000:])
