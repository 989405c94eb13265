"""What the cluster tests and the guest tests share: the programs, and the rule on skips."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")


def refuse_skip(report):
    if report.skipped and os.environ.get("BULKHEAD_NO_SKIPS") == "1":
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"BULKHEAD_NO_SKIPS=1 allows no skip. {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    refuse_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_skip((yield).get_result())


@pytest.fixture(scope="session")
def public_directory():
    """A directory that every user can read, which a checkout in someone's home may not be."""
    with tempfile.TemporaryDirectory(prefix="bulkhead-tests.", dir="/var/tmp") as path:
        os.chmod(path, 0o755)
        yield Path(path)


@pytest.fixture(scope="session")
def programs(public_directory):
    """A copy of $BULKHEAD_BIN, by default build/bin, with the modules in lib beside it."""
    built = Path(os.environ.get("BULKHEAD_BIN", TESTS.parent / "build/bin"))
    if not (built / "bulkhead").exists():
        pytest.fail(f"{built} holds no bulkhead; build it, or set BULKHEAD_BIN", pytrace=False)
    copy = shutil.copytree(built, public_directory / "bin", symlinks=True)
    if (built.parent / "lib").is_dir():
        shutil.copytree(built.parent / "lib", public_directory / "lib", symlinks=True)
    subprocess.run(["chmod", "-R", "a+rX", public_directory], check=True)
    return copy


@pytest.fixture(scope="session")
def misbehave(public_directory):
    """The program of workloads/misbehave.c."""
    program = public_directory / "misbehave"
    source = TESTS / "workloads/misbehave.c"
    subprocess.run(["cc", "-O2", "-static", "-pthread", "-o", program, source], check=True)
    program.chmod(0o755)
    return program
