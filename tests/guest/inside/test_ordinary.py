"""Containment breaks nothing ordinary."""

import pytest

from guest import shell

SHARED_MEMORY = """
from multiprocessing import Pool, shared_memory

def fill(name):
    attached = shared_memory.SharedMemory(name)
    attached.buf[0] = 42

block = shared_memory.SharedMemory(create=True, size=4096)
with Pool(2) as pool:
    pool.map(fill, [block.name])
print(block.buf[0])
"""


@pytest.fixture(scope="module")
def user():
    shell("""useradd -m -p '*' tester; echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester
             chmod 666 /dev/fuse; mount --make-rshared /""")
    return "tester"


def test_sudo(cluster, user):
    assert cluster.complete("sudo -n id -u", user=user) == "0\n"


def test_ssh_to_loopback(cluster, user):
    cluster.run("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", "key", user=user)
    cluster.run("sh", "-c", "mkdir -p /run/sshd; ssh-keygen -qt ed25519 -N '' -f host")
    server = cluster.spawn("/usr/sbin/sshd", "-De", "-f", "/dev/null", "-h", cluster.work / "host", "-o",
                           f"AuthorizedKeysFile={cluster.work}/key.pub", "-o", "StrictModes=no", "-o",
                           "ListenAddress=127.0.0.1")
    assert "listening" in server.stderr.readline()
    assert cluster.complete("ssh -qi key -o StrictHostKeyChecking=no 127.0.0.1 id -un", user=user) == "tester\n"


def test_a_fuse_mount_works_and_goes_with_the_job(cluster, user):
    script = "mkdir a b; echo through >a/file; bindfs --no-allow-other a b; cat b/file"
    assert cluster.complete(script, user=user) == "through\n"
    assert not list((cluster.work / "b").iterdir())


def test_a_mount_made_on_the_host_after_the_start(cluster, user):
    job = cluster.submit("touch up; until [ -e go ]; do sleep 0.1; done; cat /mnt/file", user=user)
    cluster.await_file("up")
    shell("mount -t tmpfs late /mnt; echo arrived >/mnt/file")
    cluster.release()
    assert (cluster.await_end(job), cluster.output(job)) == ("COMPLETED", "arrived\n")
    shell("umount /mnt")


def test_python_multiprocessing_with_shared_memory(cluster, user):
    (cluster.work / "shared.py").write_text(SHARED_MEMORY)
    assert cluster.complete("/usr/bin/python3 shared.py 2>/dev/null", user=user) == "42\n"
