"""The usual programs with LeakSanitizer preloaded, which takes no second build."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import is_alive, wait_for

COMPAT = Path(__file__).resolve().parent.parent / "compat"
WORKLOAD = ("core-array core-scancel dep-kinds srun-steps sacct-filters scontrol-requeue "
            "scontrol-update-job scontrol-reconfigure error-requests acct- sched-reservation").split()


@pytest.fixture
def sanitized(site, programs):
    """Makes a copy of the programs in which one, given by name, runs under LeakSanitizer."""
    found = subprocess.run(["cc", "-print-file-name=liblsan.so"], capture_output=True, text=True)
    library = Path(found.stdout.strip())
    if not library.is_absolute():
        pytest.skip("needs liblsan")

    def wrap(name):
        copy = shutil.copytree(programs, site.directory / "bin", symlinks=True)
        (copy / name).rename(copy / f"real-{name}")
        (copy / name).write_text(
            f"#!/bin/sh\nLSAN_OPTIONS=log_threads=1:log_path={site.work}/leaks "
            f'LD_PRELOAD={library} exec {copy}/real-{name} "$@"\n')
        (copy / name).chmod(0o755)
        site.environment["PATH"] = f"{copy}:{site.environment['PATH']}"

    return wrap


def assert_clean(report):
    assert "Processing thread" in report, "LeakSanitizer did not look for leaks"
    assert "ERROR" not in report and "fatal error" not in report, report


def test_the_controller_leaks_nothing(site, sanitized):
    sanitized("bulkhead-controller")
    site.up("--conf", COMPAT / "cluster.conf")
    controller = site.daemon_pid("controller")
    site.run(COMPAT / "run", *WORKLOAD, timeout=900)
    site.down()
    wait_for(lambda: not is_alive(controller), "the controller to exit")
    assert_clean(site.read(f"leaks.{controller}"))


def test_the_fault_simulation_leaks_nothing(site, sanitized):
    sanitized("bulkhead-simulator")
    site.run("bulkhead", "simulate", "--faults", "--seed", 1, "--seeds", 30, timeout=900)
    assert_clean("".join(log.read_text() for log in site.work.glob("leaks.*")))
