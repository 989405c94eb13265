"""MPICH, Open MPI and Slurm's PMI-2 client under srun, and each mpirun inside a job."""

from pathlib import Path

import pytest

from harness import BLOCK, ONE_NODE
from mpi_programs import BOTH, TUNING, answer, answers, build, ranks

pytestmark = pytest.mark.root

FOUR_NODES = ONE_NODE.replace("NodeName=n1 CPUs=8", "NodeName=n[1-4] CPUs=4").replace("PerCPU=100", "PerCPU=500")
LOOPBACK = {
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_NET_DEVICES": "lo",
}
# `pmi REQUEST` prints the answer.
PMI = 'pmi() { echo "$1" >&$PMI_FD; read -r answer <&$PMI_FD; echo "$answer"; }\n'
INIT = PMI + "pmi 'cmd=init pmi_version=1 pmi_subversion=1' >/dev/null\n"


def start_offline(site, conf):
    """With only a loopback interface, because MPI listens on all and looks the nodes' names up."""
    if site.attempt("unshare", "--net", "true").returncode != 0:
        pytest.skip("needs the right to make a network namespace")
    site.environment |= TUNING | LOOPBACK
    site.run("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-",
             "bulkhead", "up", "--state", site.state, "--conf", site.configure(conf))
    return site


@pytest.fixture
def nodes(site):
    return start_offline(site, FOUR_NODES)


@pytest.mark.parametrize("mpi", BOTH)
def test_srun_launches_either_mpi_by_itself_behind_a_wrapper(nodes, ranks, mpi):
    output = nodes.run("srun", "-N4", "-n7", "-m", "cyclic", "sh", "-c", f"{ranks(mpi)} && true", user="nobody")
    assert answers(output) == [answer(7, 4)]


@pytest.mark.parametrize("mpi", BOTH)
def test_the_parts_of_a_heterogeneous_step_are_one_world(nodes, ranks, mpi):
    parts = ["-N1", "-n2", ":", "-N2", "-n3", ranks(mpi)]
    assert answers(nodes.run("srun", *parts)) == [answer(5, 3)]
    assert answers(nodes.run("salloc", "-N3", "--exclusive", "srun", *parts)) == [answer(5, 3)]


def test_a_rank_that_dies_in_one_component_ends_the_others(nodes, ranks):
    assert "task 1 exited" in nodes.refusal("srun", "-n1", ranks("mpich"), ":", "-n1", "false")


def test_open_mpi_runs_on_nodes_that_share_a_dev_shm(nodes, ranks):
    program = ranks("openmpi")
    output = nodes.complete(f"srun -N1 -n1 srun --overlap -N2 -n4 {program} && mpirun.openmpi {program}",
                            "-N2", "-n4", "--host-ipc")
    assert answers(output) == [answer(4, 2)] * 2


def test_python_is_launched_too(nodes):
    if nodes.attempt("/usr/bin/python3", "-c", "import mpi4py").returncode != 0:
        pytest.skip("needs mpi4py")
    program = "from mpi4py import MPI; assert MPI.COMM_WORLD.allreduce(1) == 2"
    nodes.run("srun", "-N2", "/usr/bin/python3", "-c", program)


def test_open_mpi_can_fetch_addresses_on_demand(nodes, ranks):
    on_demand = {"OMPI_MCA_pmix_base_async_modex": "1", "OMPI_MCA_pmix_base_collect_data": "0"}
    assert answers(nodes.run("srun", "--mpi=pmix_v4", "-N3", ranks("openmpi"), env=on_demand)) == [answer(3, 3)]


def test_slurms_pmi2_client_is_served(nodes, public_directory):
    if not Path("/usr/include/slurm/pmi2.h").exists():
        pytest.skip("needs libpmi2-0-dev")
    program = build(public_directory / "ranks.pmi2", "cc", "pmi2_ranks.c", "-lpmi2")
    assert sorted(nodes.run("srun", "-N2", "-n3", program).splitlines()) == [
        f"rank={rank} size=3 leader={leader} sum=18 (vector,(0,1,2),(1,1,1))" for rank, leader in enumerate([0, 0, 2])]
    assert "task 2 aborted the MPI job: no luck" in nodes.refusal("srun", "--mpi=pmi2", "-N2", "-n3", program, "no luck")


@pytest.mark.parametrize("mpi, only", [
    ("openmpi", {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}),
    ("mpich", {"UCX_TLS": "self,posix"}),
    ("mpich", {"UCX_TLS": "self,sysv"}),
])
def test_ranks_of_a_node_need_only_shared_memory(nodes, ranks, mpi, only):
    assert answers(nodes.run("srun", "-N1", "-n2", ranks(mpi), env=only)) == [answer(2, 1)]


@pytest.mark.parametrize("mpi", BOTH)
def test_an_abort_or_a_crash_ends_the_step_with_that_ranks_status(nodes, ranks, mpi):
    aborted = nodes.attempt("srun", "-N1", "-n2", ranks(mpi), "abort")
    assert aborted.returncode == 7 and "task 1 aborted the MPI job" in aborted.stderr
    crashed = nodes.attempt("srun", "-N1", "-n2", ranks(mpi), "crash")
    assert crashed.returncode == 137 and "task 1 was killed before MPI_Finalize" in crashed.stderr


@pytest.mark.parametrize("mpi", BOTH)
def test_a_task_that_never_starts_mpi_ends_the_step(nodes, ranks, mpi):
    errors = nodes.refusal("srun", "-N2", "sh", "-c", f"[ $SLURM_PROCID = 1 ] || exec {ranks(mpi)}")
    assert "task 1 exited without starting MPI" in errors and "--mpi=none" in errors


def test_a_rank_that_dies_before_a_barrier_ends_the_step(nodes):
    script = INIT + "pmi cmd=barrier_in; [ $PMI_RANK = 2 ] && exit 3; pmi cmd=barrier_in"
    for option in "--kill-on-bad-exit=0", "--quiet":
        result = nodes.attempt("srun", "-N3", option, "bash", "-c", script)
        assert result.returncode == 3 and "error: task 2 exited " in result.stderr
    assert "Terminating StepId" in nodes.refusal("srun", "-N3", "--kill-on-bad-exit", "bash", "-c", script)


def test_a_rank_that_leaves_quietly_ends_the_step_too(nodes):
    script = INIT + "pmi cmd=barrier_in; [ $PMI_RANK = 1 ] || exec sleep 1000"
    result = nodes.attempt("srun", "-N2", "bash", "-c", script)
    assert result.returncode == 1 and "task 1 exited before MPI_Finalize" in result.stderr


def test_survivors_can_be_spared(nodes):
    script = INIT + f"pmi cmd=barrier_in; [ $PMI_RANK = 1 ] && exit 3; {BLOCK}; echo survived"
    srun = nodes.spawn("srun", "-N2", "-K0", "bash", "-c",
                       f"trap 'touch go' EXIT; {script}")
    assert "survived" in srun.communicate()[0] and srun.returncode == 3


def test_a_barrier_carries_more_than_a_socket_holds(nodes):
    script = INIT + """
        value=$(printf %01000d $PMI_RANK)
        for i in $(seq 300); do echo "cmd=put key=$PMI_RANK-$i value=$value"; done >&$PMI_FD &
        head -300 <&$PMI_FD >/dev/null; wait
        pmi cmd=barrier_in >/dev/null
        pmi "cmd=get key=$((2 - PMI_RANK))-300"; pmi cmd=finalize >/dev/null"""
    lines = nodes.run("srun", "-N3", "bash", "-c", script).splitlines()
    assert sorted(lines) == [f"cmd=get_result rc=0 value={rank:01000}" for rank in range(3)]


def test_an_endless_request_ends_the_step(nodes):
    errors = nodes.refusal("srun", "--mpi=pmi2", "bash", "-c", "exec cat /dev/zero >&$PMI_FD")
    assert "PMI cannot serve task 0: a request of more than 16384 bytes" in errors


def test_libpmix_is_loaded_only_for_a_caller_that_names_the_step(nodes):
    (nodes.work / "libpmix.so.2").write_text("broken")
    broken = {"LD_LIBRARY_PATH": str(nodes.work)}
    call = "exec 3<>/dev/tcp/127.0.0.1/${PMIX_SERVER_URI4##*:}; "
    stranger = call + "trap '' PIPE; printf %05000d 0 >&3; cat <&3; true"
    nodes.run("srun", "-n2", "bash", "-c", stranger, env=broken)
    errors = nodes.refusal("srun", "-N1", "-n2", "bash", "-c", call + "echo $PMIX_NAMESPACE >&3; sleep 1000", env=broken)
    assert "no PMIx server on n" in errors and "install libpmix" in errors


def test_mpi_steps_leave_nothing_in_their_job(nodes, ranks):
    output = nodes.complete(f"""
        srun {ranks("mpich")} && srun {ranks("openmpi")} && ! srun {ranks("openmpi")} crash || exit 1
        echo left: $(find /dev/shm $TMPDIR -mindepth 1; tail -n+2 /proc/sysvipc/shm).""", "-N1", "-n2")
    assert answers(output) == [answer(2, 1)] * 2 and "left: .\n" in output


@pytest.mark.parametrize("mpi", BOTH)
def test_mpirun_works_in_a_batch_job_and_under_salloc(nodes, ranks, mpi):
    # Over TCP, MPICH 4.0 can deadlock in MPI_Finalize, and its mpirun does not let it out.
    ipc = ["--host-ipc"] if mpi == "mpich" else []
    nodes.environment["UCX_TLS"] = "self,sm"
    assert answers(nodes.complete(f"mpirun.{mpi} {ranks(mpi)}", "-N2", "-n3", "-c2", *ipc)) == [answer(3, 2)]
    output = nodes.run("nsenter", "--net", "-t", nodes.daemon_pid("controller"),
                       "salloc", "-N2", *ipc, f"mpirun.{mpi}", ranks(mpi))
    assert answers(output) == [answer(2, 2)]


@pytest.mark.parametrize("mpi", BOTH)
def test_a_lone_task_runs_programs_and_mpirun_one_after_another(nodes, ranks, mpi):
    program = ranks(mpi)
    crowded = {"OMPI_MCA_rmaps_base_oversubscribe": "1"}
    script = f"{program} abort; {program} crash; {program} && mpirun.{mpi} -n 2 {program}"
    assert answers(nodes.run("srun", "-c2", "sh", "-c", script, env=crowded)) == [answer(1, 1), answer(2, 1)]


def test_mpiruns_daemons_share_the_job_with_other_steps(nodes):
    script = "srun -n1 --external-launcher sh -c 'echo $SLURM_CPUS_ON_NODE $PMIX_RANK $HYDRA_LAUNCHER_EXTRA_ARGS'"
    output = nodes.run("srun", "-n1", "-c3", "sh", "-c", script)
    assert output == "3 --external-launcher\n"
    chosen = {"HYDRA_LAUNCHER": "ssh", "OMPI_MCA_plm_slurm_args": "-l"}
    assert nodes.complete("echo $HYDRA_LAUNCHER_EXTRA_ARGS/$OMPI_MCA_plm_slurm_args", env=chosen) == \
        "/-l --external-launcher\n"


def test_the_option_the_variable_and_the_site_choose_what_is_offered(site):
    nodes = start_offline(site, ONE_NODE + "MpiDefault=pmix\n")
    show = ["sh", "-c", "echo ${PMI_FD:+pmi}/${PMIX_RANK:+pmix}"]
    assert nodes.run("srun", *show) == "/pmix\n"
    assert nodes.run("srun", *show, env={"SLURM_MPI_TYPE": "pmi2"}) == "pmi/\n"
    assert nodes.run("srun", "--mpi=none", *show, env={"SLURM_MPI_TYPE": "pmi2"}) == "/\n"
    assert nodes.run("srun", "--mpi=pmi2", "srun", "--overlap", "--mpi=none", *show) == "/\n"
    nodes.run("srun", "sbatch", "-o", "inner", "--wrap", "env | grep -E '^PMIX_(RANK|SERVER|NAME)'; echo end")
    nodes.await_empty_queue()
    assert nodes.read("inner") == "end\n"
    assert nodes.run("srun", "--mpi=list").split()[4:7] == ["none", "pmi2", "pmix"]
    assert "expected none, pmi2, pmix or pmix_vN" in nodes.refusal("srun", "--mpi=openmpi", "true")


def test_under_mpidefault_none_a_tool_that_links_mpich_runs_alone(site, ranks):
    nodes = start_offline(site, ONE_NODE + "MpiDefault=none\n")
    tool = ranks("mpich")
    by_python = f"/usr/bin/python3 -c 'import subprocess; subprocess.run(\"{tool}\", check=True)'"
    line = f"[ $SLURM_PROCID = 1 ] || {{ {tool} && {by_python}; }}"
    assert answers(nodes.run("srun", "-n2", "--mem=1000", "sh", "-c", line)) == [answer(1, 1)] * 2
    assert answers(nodes.run("srun", "-n2", "--mem=1000", "--mpi=pmi2", tool)) == [answer(2, 1)]


def test_intel_mpi_is_steered_from_slurms_libraries_to_its_own_client(nodes):
    def given(library):
        return nodes.run("srun", "-n2", "--mpi=none", "-o0", "sh", "-c", "echo ${I_MPI_PMI_LIBRARY-} ${PMI_SIZE-}",
                         env={"I_MPI_PMI_LIBRARY": f"/usr/lib64/{library}"}).split()

    assert given("libpmi.so") == ["2"]
    assert given("libpmi2.so.0") == ["/usr/lib64/libpmi2.so.0"]
    assert given("libpmix.so") == ["/usr/lib64/libpmix.so"]
