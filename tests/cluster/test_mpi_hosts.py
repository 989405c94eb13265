"""MPI with each node on a host of its own."""

import pytest

from hosts import TWO_NODES, network
from mpi_programs import BOTH, TUNING, answer, answers, ranks

pytestmark = pytest.mark.root

FOUR_HOSTS = TWO_NODES.replace("n[1-2]", "n[1-4]").replace("PerCPU=100", "PerCPU=500")


def test_an_all_reduce_spans_four_hosts_under_each_mpi(network, ranks):
    programs = {mpi: ranks(mpi) for mpi in BOTH}
    head = network.start(FOUR_HOSTS)
    head.environment |= TUNING | {"UCX_NET_DEVICES": "eth0"}
    for program in programs.values():
        assert answers(head.run("srun", "-N4", "-n8", program)) == [answer(8, 4)]
    assert answers(head.complete(f"mpirun.openmpi {programs['openmpi']}", "-N4")) == [answer(4, 4)]
    # MPICH 4.0 can deadlock in MPI_Finalize under its mpirun, so its ranks only say where they are.
    # Its input stays open, since it fails if the end of that finds the first rank gone.
    hosts = head.complete("mkfifo input; mpirun.mpich hostname <>input", "-N4")
    assert sorted(hosts.split()) == ["n1", "n2", "n3", "n4"]


def test_a_heterogeneous_step_is_one_world_across_hosts(network, ranks):
    programs = [ranks(mpi) for mpi in BOTH]
    head = network.start(FOUR_HOSTS)
    head.environment |= TUNING | {"UCX_NET_DEVICES": "eth0"}
    for program in programs:
        assert answers(head.run("srun", "-n1", program, ":", "-N2", "-n4", program)) == [answer(5, 3)]
    where = "sh -c 'echo $SLURM_PROCID $(hostname) $(cat)'"
    output = head.complete(f"echo typed | srun -i0 --het-group=0,1 {where} | sort", "-w", "n3", ":", "-N2", "-w", "n[1-2]")
    assert output == "0 n3 typed\n1 n1\n2 n2\n"
    assert "Terminating" in head.refusal("srun", "-K", "-n1", "sleep", "600", ":", "-n1", "false")
    head.await_empty_queue()
