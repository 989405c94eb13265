"""Boots Debian's kernel in several shapes, and runs the tests of inside/ there."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SLOW_DISK = ["--iops", "100"]
GUESTS = {
    "v2-slow-disk": (["--cgroup", "v2", *SLOW_DISK], "incidents or innocent"),
    "v1-slow-disk": (["--cgroup", "v1", *SLOW_DISK], "incidents or under_slurm"),
    # Only the guard reads pressure figures.
    "v2-no-pressure": (["--cgroup", "v2", "--append", "psi=0", *SLOW_DISK],
                       "(incidents or slurm_plugin) and not dead_cgroups and not shared_memory"),
    "v2-fast-disk": (["--cgroup", "v2"], "not incidents and not innocent and not slurm_plugin and not numa"),
    "v1-fast-disk": (["--cgroup", "v1"], "verdicts or innocent or fast_disk or unkillable or fork or devices"),
    "two-numa-nodes": (["--cgroup", "v2", "--cpus", "4", "--numa", "2"], "numa"),
}


@pytest.fixture(scope="session")
def fake_nvml(public_directory):
    library = public_directory / "libnvidia-ml.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "fake_nvml.c"], check=True)
    return library


@pytest.mark.root
@pytest.mark.parametrize("name", GUESTS)
def test_guest(name, programs, misbehave, fake_nvml):
    if not shutil.which("qemu-system-x86_64") or os.uname().machine != "x86_64":
        pytest.skip("needs QEMU on x86-64")
    shape, selection = GUESTS[name]
    command = [HERE.parents[1] / "scripts/guest-run", *shape, "--swap", "512", "--timeout", "900", "--",
               "env", f"BULKHEAD_GUEST={programs.parent}", "BULKHEAD_NO_SKIPS=1",
               "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", "-v", "--tb=short",
               HERE / "inside", "-k", os.environ.get("BULKHEAD_GUEST_TESTS", selection)]
    assert subprocess.run(command, stdin=subprocess.DEVNULL).returncode == 0
