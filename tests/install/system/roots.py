"""Debian root directories, made by debootstrap from this machine's package source."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from installing import run

# Delete it to start afresh.
CACHE = Path("/var/tmp/bulkhead-roots")
LONG = 7200
INSTALL = "DEBIAN_FRONTEND=noninteractive apt-get -qqy --no-install-recommends install"
ENTER = """
cd "$0"
mount -t proc proc proc
mount --rbind /dev dev
while [ "$1" != -- ]; do mkdir -p ".$2"; mount --bind "$1" ".$2"; shift 2; done
exec chroot . env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 bash -eo pipefail -c "$2"
"""


class Root:
    def __init__(self, path):
        self.path = path

    def run(self, script, mounts=None):
        """As root, in namespaces that end with the script. `mounts` says what else it sees where."""
        pairs = [path for pair in (mounts or {}).items() for path in pair]
        return run("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", ENTER,
                   self.path, *pairs, "--", script, timeout=LONG)

    def as_alice(self, script):
        (self.path / "tmp/script").write_text(script)
        return self.run("chmod a+r /tmp/script; su --login alice -c 'bash -e /tmp/script'")


def cached(name, make):
    CACHE.mkdir(mode=0o755, exist_ok=True)
    assert CACHE.lstat().st_uid == os.geteuid(), f"{CACHE} is someone else's"
    if not (CACHE / name).exists():
        partial = CACHE / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        make(partial)
        partial.rename(CACHE / name)
    return CACHE / name


def bootstrap(path):
    sources = run("apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)",
                  "Label: Debian", "Created-By: Packages")
    assert sources, "apt knows no source of Debian's here"
    release, address = min(sources.splitlines()).split()
    run("debootstrap", "--variant=minbase", release, path, address, timeout=LONG)


def clean_root():
    return cached("clean", bootstrap)


@contextmanager
def copy_of(original):
    """With an ordinary user, alice."""
    with tempfile.TemporaryDirectory(prefix="bulkhead-root.", dir="/var/tmp") as directory:
        root = Root(Path(directory, "root"))
        run("cp", "-a", original, root.path)
        for name in "hosts", "resolv.conf":
            shutil.copy(Path("/etc", name), root.path / "etc")
        root.run("id alice || useradd --create-home --shell /bin/bash alice")
        yield root


def systemd_root(packages):
    """With systemd, and what our packages depend on."""
    def make(path):
        [main] = packages.glob("bulkhead_*.deb")
        needs = run("dpkg-deb", "--field", main, "Depends").strip()
        with copy_of(clean_root()) as root:
            root.run(f"apt-get -qq update; {INSTALL} systemd-sysv dbus-user-session libpam-systemd "
                     f"polkitd procps; apt-get -qqy --no-install-recommends satisfy '{needs}'; "
                     "apt-get clean; rm -r /var/lib/apt/lists/*")
            root.path.rename(path)
    return cached("systemd", make)
