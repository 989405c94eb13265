"""A request in several parts is refused, where Slurm would read it as one."""

import pytest


def test_heterogeneous_requests_are_refused_whole(cluster):
    (cluster.work / "parts.sh").write_text("#!/bin/sh\n#SBATCH -n1\n#SBATCH HetJob\n#SBATCH -n2\ntouch ran\n")
    for words in ["srun touch ran : true", "srun -n1 touch ran : -n2 true", "srun -n1 : -n1 touch ran",
                  "salloc srun touch ran : true", "salloc -n1 : -n1 touch ran", "sbatch --wrap=true : -n1",
                  "sbatch parts.sh"]:
        assert "heterogeneous" in cluster.refusal(*words.split()), words
    assert not (cluster.work / "ran").exists()


def test_a_colon_that_divides_nothing_is_passed_on(cluster):
    assert cluster.run("srun", "-J", ":", "echo", "a:", "::") == "a: ::\n"
    assert cluster.run("salloc", "echo", "a", ":", "b") == "a : b\n"
