"""Builds the MPI workloads, and reads what they print."""

import shutil
import subprocess
from pathlib import Path

import pytest

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
BOTH = ["mpich", "openmpi"]
TUNING = {
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "HWLOC_PLUGINS_PATH": "/nonexistent",
    "PMIX_MCA_psec": "native",
}


def build(program, compiler, source, *options):
    if not program.exists():
        if not shutil.which(compiler):
            pytest.skip(f"needs {compiler}")
        subprocess.run([compiler, "-o", program, WORKLOADS / source, *options], check=True)
        program.chmod(0o755)
    return program


@pytest.fixture
def ranks(public_directory):
    """ranks("mpich") is workloads/mpi_ranks.c, built with that MPI."""
    return lambda mpi: build(public_directory / f"ranks.{mpi}", f"mpicc.{mpi}", "mpi_ranks.c", "-rdynamic")


def answer(size, node_count):
    total = size * (size + 1) // 2
    return f"ranks={size} sum={total} shared={total} nodes={node_count}"


def answers(output):
    """Without the warnings that UCX prints among them."""
    return [line for line in output.splitlines() if line.startswith("ranks=")]
