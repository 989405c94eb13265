"""srun: streams, signals and exit codes."""

import hashlib
import os
import random
import signal

import pytest

from harness import BLOCK, PATIENCE, TWO_LOCAL_NODES, is_alive, wait_for


def digest(data):
    return len(data), hashlib.sha256(data).hexdigest()


def test_output_and_errors_stay_apart(cluster):
    result = cluster.attempt("srun", "sh", "-c", "echo out; echo err >&2; printf unended")
    assert (result.returncode, result.stdout, result.stderr) == (0, "out\nunended", "err\n")


def test_large_binary_input_comes_back_intact(cluster):
    data = random.Random(1).randbytes(30 << 20)
    assert digest(cluster.run("srun", "cat", stdin=data, text=False)) == digest(data)


def test_labelled_lines_of_several_tasks_are_whole_and_in_order(cluster):
    lines = cluster.run("srun", "-n4", "--label", "seq", 50_000).splitlines()
    assert len(lines) == 200_000
    for task in range(4):
        own = "\n".join(line for line in lines if line.startswith(f"{task}: "))
        expected = "\n".join(f"{task}: {number}" for number in range(1, 50_001))
        assert digest(own.encode()) == digest(expected.encode())


def test_input_reaches_every_task(cluster):
    assert cluster.run("srun", "-n3", "wc", "-c", stdin="x" * 300_000).split() == ["300000"] * 3


def test_streams_flow_while_the_task_runs(cluster):
    srun = cluster.spawn("srun", "cat")
    for line in ("one\n", "two\n"):
        srun.stdin.write(line)
        srun.stdin.flush()
        assert srun.stdout.readline() == line
    assert srun.communicate(timeout=PATIENCE) == ("", "")


def test_a_reader_that_leaves_ends_the_step(cluster):
    assert cluster.run("sh", "-c", "srun yes | head -n 1") == "y\n"
    cluster.await_empty_queue()


def test_a_stalled_reader_holds_up_nobody_else(cluster):
    stalled = cluster.spawn("srun", "seq", 2_000_000)
    assert stalled.stdout.readline() == "1\n"
    assert cluster.run("srun", "echo", "other") == "other\n"
    assert stalled.stdout.read().count("\n") == 1_999_999


@pytest.mark.parametrize("script, status, recorded", [
    ("exit 0", 0, ["COMPLETED", "0:0"]),
    ("exit $((SLURM_PROCID * 5))", 10, ["FAILED", "10:0"]),
])
def test_the_status_is_the_highest_of_the_tasks(cluster, script, status, recorded):
    assert cluster.attempt("srun", "-n3", "sh", "-c", script).returncode == status
    cluster.await_empty_queue()
    assert cluster.records("State,ExitCode") == [recorded, recorded]


def test_a_task_that_dies_of_a_signal_is_reported(cluster):
    result = cluster.attempt("srun", "sh", "-c", "kill -TERM $$")
    assert result.returncode == 128 + signal.SIGTERM
    assert "task 0: Terminated" in result.stderr


def test_kill_on_bad_exit_ends_the_other_tasks(cluster):
    script = f"[ $SLURM_PROCID = 0 ] && exit 3; {BLOCK}"
    assert "exit code 3" in cluster.refusal("srun", "-n2", "-K", "sh", "-c", script)


@pytest.mark.parametrize("name", ["USR1", "USR2", "TERM"])
def test_a_signal_reaches_every_task(cluster, name):
    script = f"trap 'echo caught; exit' {name}; echo ready; {BLOCK}"
    srun = cluster.spawn("srun", "-n2", "sh", "-c", script)
    assert [srun.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
    srun.send_signal(signal.Signals[f"SIG{name}"])
    assert srun.communicate(timeout=PATIENCE)[0] == "caught\n" * 2


def test_one_interrupt_asks_and_another_aborts(cluster):
    srun = cluster.spawn("srun", "sh", "-c", "echo $$; exec sleep 600")
    task = int(srun.stdout.readline())
    srun.send_signal(signal.SIGINT)
    said = srun.stderr.readline()
    assert "one more within 1 sec" in said
    assert is_alive(task)
    while "one more within 1 sec" in said:
        assert "task 0: running" in srun.stderr.readline()
        srun.send_signal(signal.SIGINT)
        said = srun.stderr.readline()
    assert srun.wait(PATIENCE) == 128 + signal.SIGINT


def test_killing_srun_ends_its_job(cluster):
    srun = cluster.spawn("srun", "sh", "-c", "echo $SLURM_JOB_ID $$; exec sleep 600")
    job, task = srun.stdout.readline().split()
    srun.kill()
    assert cluster.await_end(job) in ("CANCELLED", "FAILED")
    assert not is_alive(task)


def test_steps_inside_a_job_are_recorded_one_by_one(cluster):
    job = cluster.submit("srun printenv SLURM_PROCID | sort; srun -n1 false; echo $?", "-n2",
                         "--error=/dev/null")
    assert cluster.await_end(job) == "COMPLETED"
    assert cluster.output(job) == "0\n1\n1\n"
    assert cluster.records("JobID,ExitCode", "-j", job) == [
        [job, "0:0"], [f"{job}.batch", "0:0"], [f"{job}.0", "0:0"], [f"{job}.1", "1:0"]]


@pytest.mark.parametrize("where", ["-N1 -n1 -w n2", "-N2 -n2"])
def test_a_cancelled_task_on_another_node_gets_its_killwait(site, where):
    """It saves for longer than srun waits after a SIGTERM of its own, or for last output."""
    site.up(conf=TWO_LOCAL_NODES.replace("KillWait=2", "KillWait=30"))
    (site.work / "task").write_text("""
        trap '[ $SLURMD_NODENAME = n2 ] || exit; sleep 6; echo saved; exit' TERM
        touch ready.$SLURMD_NODENAME; sleep 999 & wait""")
    job = site.submit(f"srun {where} sh task; true", "-N2")
    site.await_file("ready.n2")
    site.run("scancel", job)
    assert site.await_end(job) == "CANCELLED"
    assert "saved" in site.output(job)


def test_a_task_on_another_node_gets_a_signal_for_the_whole_job_once(site):
    site.up(conf=TWO_LOCAL_NODES)
    (site.work / "task.py").write_text("""if True:
        import signal
        wanted = {signal.SIGUSR1, signal.SIGUSR2}
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
        open("ready", "w").close()
        while signal.sigwait(wanted) == signal.SIGUSR1:
            print("usr1", flush=True)""")
    job = site.submit("trap : USR1; srun -N1 -n1 -w n2 python3 task.py & echo $! >srun; wait; wait",
                      "-N2")
    site.await_file("ready")
    site.run("scancel", "--full", "-s", "USR1", job)
    wait_for(lambda: "usr1" in site.output(job), "the signal")
    # srun passes this one on, after any that it was sent before.
    os.kill(int(site.read("srun")), signal.SIGUSR2)
    assert site.await_end(job) == "COMPLETED"
    assert site.output(job) == "usr1\n"


def test_a_cancelled_job_keeps_the_last_output_of_its_step(cluster):
    """The script dies at once, and its srun is then a leftover that still has output to write."""
    task = "trap 'echo saved; exit' TERM; touch ready.$SLURM_JOB_ID; sleep 999 & wait"
    (cluster.work / "task").write_text(task)
    for _ in range(25):
        job = cluster.submit("srun sh task; true")
        wait_for((cluster.work / f"ready.{job}").exists, "the task to start")
        cluster.run("scancel", job)
        assert cluster.await_end(job) == "CANCELLED"
        output = cluster.output(job)
        assert "saved" in output and f"STEP {job}.0" in output, output


def test_a_wide_step_tells_each_task_its_place(site):
    site.up(conf="SlurmdParameters=config_overrides\nNodeName=n[1-9],m[1-9] CPUs=2 RealMemory=100\n"
                 "DefMemPerCPU=10\nPartitionName=main Nodes=ALL Default=YES\n")
    probe = "echo $SLURM_PROCID $SLURMD_NODENAME $SLURM_NODEID $SLURM_STEP_NODELIST $SLURM_STEP_TASKS_PER_NODE"
    lines = site.run("salloc", "-Q", "-N18", "--exclusive", "srun", "-n20", "-m", "cyclic", "sh", "-c", probe)
    told = sorted((line.split() for line in lines.splitlines()), key=lambda words: int(words[0]))
    nodes = site.run("scontrol", "show", "hostnames", told[0][3]).split()
    assert len(nodes) == 18
    assert told == [[str(task), nodes[task % 18], str(task % 18), told[0][3], "2(x2),1(x16)"] for task in range(20)]
