"""The cases of tests/compat, recorded on Slurm, and a client that was written for Slurm."""

import os
from pathlib import Path

import pytest

COMPAT = Path(__file__).resolve().parent.parent / "compat"
SUBMITIT = Path(os.environ.get("BULKHEAD_SUBMITIT", COMPAT.parent.parent / "build/submitit"))


@pytest.fixture
def reference(site):
    site.up("--conf", COMPAT / "cluster.conf")
    return site


@pytest.mark.parametrize("case", sorted(path.stem for path in COMPAT.glob("cases/*.sh")))
def test_case(reference, case):
    assert f"ok   {case} " in reference.run(COMPAT / "run", case, timeout=400)


def test_submitit(reference):
    python = SUBMITIT / "bin/python"
    if not python.exists():
        pytest.skip(f"needs submitit in {SUBMITIT}; scripts/test installs it if it finds micromamba")
    output = reference.run(python, COMPAT / "clients/submitit-primes", timeout=400)
    assert "9592 primes" in output
