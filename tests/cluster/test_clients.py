"""Programs that were written for Slurm, each running a small workload unmodified."""

import os
import shutil
from pathlib import Path

import pytest

COMPAT = Path(__file__).resolve().parent.parent / "compat"
CLIENTS = Path(os.environ.get("BULKHEAD_CLIENTS", COMPAT.parent.parent / "build/clients"))


@pytest.fixture
def reference(site):
    site.up("--conf", COMPAT / "cluster.conf")
    return site


def python_with(package):
    if not any(CLIENTS.glob(f"lib/python*/site-packages/{package}")):
        pytest.skip(f"needs {package} in {CLIENTS}; scripts/test installs it if it finds micromamba")
    return CLIENTS / "bin/python"


def test_snakemake(reference):
    if not shutil.which("snakemake", path=reference.environment["PATH"]):
        pytest.skip("needs Debian's snakemake")
    assert "add up to 45150" in reference.run(COMPAT / "clients/snakemake-sum", timeout=900)


def test_submitit(reference):
    output = reference.run(python_with("submitit"), COMPAT / "clients/submitit-primes", timeout=400)
    assert "9592 primes" in output


def test_dask_jobqueue(reference):
    output = reference.run(python_with("dask_jobqueue"), COMPAT / "clients/dask-squares", timeout=400)
    assert "add up to 338350" in output
