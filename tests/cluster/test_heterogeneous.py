"""Heterogeneous jobs and steps on a running cluster. tests/compat/gpu-site compares them with Slurm's."""

import signal

import pytest

from harness import BLOCK, ONE_NODE, wait_for

THREE_NODES = ONE_NODE.replace("NodeName=n1 CPUs=8", "NodeName=n[1-3] CPUs=4")


@pytest.fixture
def nodes(site):
    site.up(conf=THREE_NODES)
    return site


def states(cluster, job):
    return cluster.run("sacct", "-nPX", "-j", job, "-o", "State").replace(" by 0", "").split()


def test_srun_makes_a_job_of_its_parts_and_each_ends_with_its_own_tasks(nodes):
    late = f"touch begun; {BLOCK}; echo $SLURM_PROCID $SLURM_JOB_ID $SLURM_HET_SIZE"
    srun = nodes.spawn("srun", "-l", "-n1", "cat", "/dev/null", ":", "-n2", "sh", "-c", late)
    wait_for(lambda: states(nodes, "1") == ["COMPLETED", "RUNNING"], "the first component's end")
    nodes.release()
    assert sorted(srun.communicate()[0].splitlines()) == ["1: 1 1 2", "2: 2 1 2"]
    assert srun.returncode == 0
    nodes.await_empty_queue()


def test_the_first_part_reads_the_input(nodes):
    assert nodes.run("srun", "-l", "-n1", ":", "-n1", "cat", stdin="in\n") == "0: in\n"


def test_a_signal_and_a_bad_exit_reach_every_part(nodes):
    task = f"trap 'echo caught; exit' USR1; touch up$SLURM_PROCID; {BLOCK}"
    srun = nodes.spawn("srun", "-n1", ":", "-n1", "sh", "-c", task)
    nodes.await_file("up0")
    nodes.await_file("up1")
    srun.send_signal(signal.SIGUSR1)
    assert srun.communicate()[0] == "caught\n" * 2
    assert "Terminating" in nodes.refusal("srun", "-K", "-n1", "sh", "-c", BLOCK, ":", "-n1", "false")
    nodes.await_empty_queue()


def test_a_step_waits_until_all_of_its_parts_fit(nodes):
    job = nodes.submit(f"""srun --het-group=1 sh -c 'touch busy; {BLOCK}' &
        until [ -e busy ]; do sleep 0.05; done
        srun -l --het-group=0,1 echo joined 2>waits""", "-n1", ":", "-n1")
    wait_for(lambda: "retrying" in nodes.run("sh", "-c", "cat waits || true"), "the second srun")
    assert nodes.run("squeue", "-h", "-s", "-o", "%i").split() == [f"{job}.batch", f"{int(job) + 1}.0"]
    nodes.kill_daemons("controller")
    nodes.up()
    nodes.release()
    nodes.await_empty_queue()
    assert sorted(nodes.output(job).splitlines()) == ["0: joined", "1: joined"]
    assert states(nodes, job) == ["COMPLETED"] * 2


def test_a_lost_node_requeues_every_component(nodes):
    job = nodes.submit(f"srun --het-group=1 sh -c 'touch up; {BLOCK}'; true", "-n1", "-w", "n1", ":", "-n1", "-w", "n2")
    nodes.await_file("up")
    nodes.run("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=test")
    wait_for(lambda: states(nodes, job) == ["PENDING"] * 2, "the requeue")
    assert nodes.run("sacct", "-nPXD", "-j", job, "-o", "State").split() == ["NODE_FAIL", "PENDING"] * 2


def test_sbcast_sattach_and_scripts_know_the_components(site):
    prolog = site.work / "prolog"
    prolog.write_text(f"#!/bin/sh\necho $SLURM_JOB_ID $SLURM_HET_JOB_ID $SLURM_HET_JOB_OFFSET >>{site.work}/seen\n")
    prolog.chmod(0o755)
    site.up(conf=THREE_NODES + f"\nProlog={prolog}\n")
    job = site.submit(f"srun -n1 : -n2 sh -c 'touch up$SLURM_PROCID; {BLOCK}'", "-n1", ":", "-n2")
    site.await_file("up0")
    site.await_file("up2")
    assert sorted(site.read("seen").splitlines()) == ["1 1 0", "2 1 1"]
    assert "2 task(s): 1 2" in site.run("sattach", "--layout", f"{job}+1.0")
    assert site.attempt("sbcast", "-vf", "-j", job, "prolog", "copy").stderr.count("copying") == 2
    assert site.attempt("sbcast", "-vf", "-j", f"{job}+1", "prolog", "copy").stderr.count("copying") == 1
    site.run("scancel", f"{job}.0")
    site.await_empty_queue()


def test_what_could_never_start_is_refused_whole(nodes):
    assert "too few nodes" in nodes.refusal("sbatch", "-N2", ":", "-N2", "--wrap", "true")
    assert "Duplicate het groups" in nodes.refusal("srun", "--jobid=1", "--het-group=0", ":", "--het-group=0", "true")
    assert nodes.submit("true") == "1"


def test_a_colon_that_divides_nothing_is_passed_on(cluster):
    assert cluster.run("srun", "-J", ":", "echo", "a:", "::") == "a: ::\n"
    assert cluster.run("salloc", "echo", "a", ":", "b") == "a : b\n"


def test_a_component_cannot_depend_on_its_own_job(nodes):
    job = int(nodes.submit("true", "--hold", "-n1", ":", "-n1"))
    assert "Circular" in nodes.refusal("scontrol", "update", f"JobId={job + 1}", f"Dependency=afterok:{job}")


def test_pbs_lines_are_for_every_component(nodes):
    (nodes.work / "parts").write_text("#!/bin/sh\n#PBS -l walltime=10:00:00\n#SBATCH -H\n#SBATCH hetjob\n#SBATCH -n2\n")
    job = nodes.run("sbatch", "--parsable", "parts").strip()
    assert nodes.run("squeue", "-hj", job, "-o", "%l") == "10:00:00\n" * 2


def test_why_speaks_of_components(nodes):
    job = nodes.submit("true", "--hold", "-n1", ":", "-n1")
    assert nodes.run("bulkhead", "why", job).startswith("2 of 2 components PENDING (0-1): ")


def test_srun_takes_a_component_by_its_older_option_or_by_its_id(nodes):
    assert nodes.run("salloc", "-Q", "-wn1", ":", "-wn3", "srun", "--pack-group=1", "printenv",
                     "SLURMD_NODENAME") == "n3\n"
    job = nodes.start("true", "-wn1", ":", "-wn2")
    assert nodes.run("srun", f"--jobid={job}+1", "printenv", "SLURMD_NODENAME") == "n2\n"
    assert "Invalid job id" in nodes.refusal("srun", f"--jobid={job}+2", "true")


def test_the_word_hetjob_needs_a_line_of_its_own(nodes):
    (nodes.work / "job").write_text("#!/bin/sh\n#SBATCH -n1\n#SBATCH hetjob -n2\n")
    assert "job:3: hetjob must have an #SBATCH line of its own" in nodes.refusal("sbatch", "job")
