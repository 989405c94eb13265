"""srun's options for placing, binding and ending tasks; sattach and sbcast."""

import os
import signal
import sys

import pytest

from harness import BLOCK, ONE_NODE, PATIENCE, wait_for

THREE_NODES = ONE_NODE.replace("NodeName=n1 CPUs=8", "NodeName=n[1-3] CPUs=4")


def by_task(output):
    """What each task of `srun --label` printed, in the order of the tasks."""
    lines = [line.split(": ", 1) for line in output.splitlines()]
    return [text for _, text in sorted(lines, key=lambda line: int(line[0]))]


def allocate(cluster, *options):
    message = cluster.attempt("salloc", "--no-shell", *options).stderr
    return message.split("Granted job allocation ")[1].split()[0]


def test_tasks_are_dealt_to_nodes_as_asked(site):
    site.up(conf=THREE_NODES)
    job = allocate(site, "-N3", "-n12")

    def nodes(*options, env=None):
        output = site.run("srun", "-Ql", "--jobid", job, *options, "printenv", "SLURMD_NODENAME", env=env)
        return "".join(name[1] for name in by_task(output))

    assert nodes("-n7") == "1112233"
    assert nodes("-n7", "-m", "cyclic") == "1231231"
    assert nodes("-n7", "-m", "plane=2") == "1122331"
    assert nodes("-n7", "-m", "block,Pack") == "1111222"
    assert nodes("-n7", "-N3", "-m", "block,Pack") == "1111223"
    assert nodes("-m", "arbitrary", "-w", "n2,n1,n2") == "212"
    assert nodes("-n1", "-r2") == "3"
    (site.work / "hosts").write_text("n3*2  # twice\nn1\n")
    assert nodes(env={"SLURM_HOSTFILE": "hosts"}) == "331"
    assert "(5+1>3)" in site.refusal("srun", "--jobid", job, "-N1", "-r5", "true")
    site.run("scancel", job)
    site.await_end(job)
    output = site.complete("srun -l printenv SLURMD_NODENAME", "-N2", "--ntasks-per-node=2", "-m", "cyclic")
    assert by_task(output) == ["n1", "n2", "n1", "n2"]


def test_each_task_runs_its_own_program(cluster):
    (cluster.work / "programs").write_text("# roles\n2,0 echo a %t %o '%t'\n* echo b %t\n")
    output = cluster.run("srun", "-l", "-n3", "--multi-prog", "programs", "more")
    assert by_task(output) == ["a 0 1 %t more", "b 1 more", "a 2 0 %t more"]
    assert "Line 2 " in cluster.refusal("srun", "-n2", "--multi-prog", "programs")


def test_tasks_are_bound_to_the_cpus_of_a_map(cluster):
    cpus = sorted(os.sched_getaffinity(0))
    show = "grep Cpus_allowed_list /proc/self/status | cut -f2; echo $SLURM_CPU_BIND_TYPE"
    whole = ("srun", "-l", "-n2", "--exclusive")
    allowed = cluster.run("srun", "--exclusive", "-n1", sys.executable, "-c",
                          "import os; print(*sorted(os.sched_getaffinity(0)))").split()
    result = cluster.attempt(*whole, f"--cpu-bind=v,map_cpu:{allowed[-1]},{allowed[0]}", "sh", "-c", show)
    assert by_task(result.stdout) == [allowed[-1], "map_cpu:", allowed[0], "map_cpu:"]
    assert f"mask {1 << int(allowed[0]):#x} set" in result.stderr
    assert "outside of job step" in cluster.refusal(*whole, f"--cpu-bind=map_cpu:{cpus[-1] + 1}", "true")


def test_one_tasks_streams_can_be_chosen(cluster):
    result = cluster.attempt("srun", "-n3", "-o", "1", "-e", "2", "sh", "-c",
                             "echo out$SLURM_PROCID; echo err$SLURM_PROCID >&2")
    assert (result.stdout, result.stderr) == ("out1\n", "err2\n")


def test_wait_ends_the_tasks_that_are_left(cluster):
    errors = cluster.refusal("srun", "-n2", "--wait=1", "sh", "-c", f"[ $SLURM_PROCID = 0 ] || {BLOCK}")
    assert "First task exited 1s ago" in errors and "task 1: Killed" in errors


@pytest.mark.parametrize("option", ["--disable-status", "--quit-on-interrupt"])
def test_the_first_interrupt_can_reach_the_task(cluster, option):
    srun = cluster.spawn("srun", option, "sh", "-c", f"trap 'exit 7' INT; echo ready; {BLOCK}")
    assert srun.stdout.readline() == "ready\n"
    srun.send_signal(signal.SIGINT)
    assert "sending Ctrl-C" in srun.communicate(timeout=PATIENCE)[1]
    assert srun.returncode != 0


def test_a_step_is_warned_before_its_limit_and_may_keep_the_jobs_counts(cluster):
    (cluster.work / "task").write_text(f"trap 'echo warned $SLURM_NTASKS >word; exit 0' USR1; touch ready; {BLOCK}")
    job = cluster.submit("srun -n1 -E --signal=USR1@600 sh task", "-n3", "-t60")
    cluster.await_file("ready")
    cluster.run("scontrol", "update", f"JobId={job}", "TimeLimit=10")
    assert cluster.await_end(job) == "COMPLETED"
    assert cluster.read("word") == "warned 3\n"


@pytest.mark.parametrize("tasks", [1, 2])
def test_sattach_joins_the_streams_of_a_running_step(cluster, tasks):
    job = allocate(cluster, "-n2")
    srun = cluster.spawn("srun", "--jobid", job, "-n", tasks, "sh", "-c",
                         "echo early; read word; echo $word; exit 3")
    for _ in range(tasks):
        assert srun.stdout.readline() == "early\n"
    assert f"Node 0 (n1), {tasks} task(s): 0" in cluster.run("sattach", "--layout", f"{job}.0")
    viewer = cluster.attempt("sattach", "-l", f"{job}.0", stdin="late\n")
    assert (viewer.returncode, by_task(viewer.stdout)) == (3, ["early", "late"] * tasks)
    assert srun.stdout.read() == "late\n" * tasks
    assert "Invalid job id" in cluster.refusal("sattach", f"{job}.7")


def test_sbcast_writes_a_file_on_the_jobs_node(cluster):
    source = cluster.work / "data"
    source.write_bytes(os.urandom(3 << 20))
    source.chmod(0o750)
    os.utime(source, (1000, 2000))
    job = allocate(cluster)
    cluster.run("sbcast", "-j", job, "data", "copy")
    assert "File exists" in cluster.refusal("sbcast", "-j", job, "data", "copy")
    cluster.run("sbcast", "-fp", "-j", job, "data", "copy")
    copy = cluster.work / "copy"
    assert copy.read_bytes() == source.read_bytes()
    assert (copy.stat().st_mode & 0o777, copy.stat().st_mtime) == (0o750, 2000)
    assert "No such file" in cluster.refusal("sbcast", "-j", job, "data", "missing/copy")
    assert "Need a job id" in cluster.refusal("sbcast", "data", "copy")
    assert cluster.complete("sbcast data $TMPDIR/ && cmp data $TMPDIR/data") == ""
    assert "/slurm_bcast_" in cluster.run("srun", "--bcast", "sh", "-c", "readlink /proc/$$/exe")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be other users")
def test_only_the_owner_may_visit_a_job(cluster):
    (cluster.work / "data").write_text("x")
    job = cluster.start(f"srun sh -c 'touch step; {BLOCK}' &", user="nobody")
    cluster.await_file("step")
    assert "denied" in cluster.refusal("sattach", f"{job}.0", user="daemon")
    assert "Invalid user id" in cluster.refusal("sbcast", "-j", job, "data", "copy", user="daemon")
    assert "Permission denied" in cluster.refusal("sbcast", "-j", job, "data", cluster.directory / "copy")
    cluster.run("sbcast", "-j", job, "data", "copy")
    assert (cluster.work / "copy").owner() == "nobody"
    cluster.release()
    wait_for(lambda: not cluster.queue(), "the job to end")


def test_steps_follow_an_update_of_the_cpus_of_each_task(site):
    site.up(conf=ONE_NODE)
    job = site.submit("srun printenv SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK", "-H", "-n1", "-c2")
    site.run("scontrol", "update", f"JobId={job}", "CPUsPerTask=4")
    site.run("scontrol", "release", job)
    site.await_end(job)
    warning, *told = site.output(job).splitlines()
    assert "SLURM_CPUS_PER_TASK=4 wins over cpu=2" in warning and told == ["4", "cpu=4"]
