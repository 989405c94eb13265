"""SIGKILL for the daemons loses no job, runs none twice and stops none."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BLOCK, PATIENCE, is_alive, read_process_file, wait_for
from postgres import on_both_stores

VICTIMS = {"controller": ["controller"], "agent": ["agent-n1"], "both": ["controller", "agent-n1"]}

any_daemons = pytest.mark.parametrize("victims", VICTIMS.values(), ids=VICTIMS.keys())


def is_waiting(process, name):
    """Whether the command has started and is blocked, or has given up."""
    return f"({name}) S" in read_process_file(process.pid, "stat") or process.poll() is not None


@any_daemons
@pytest.mark.parametrize("seed, site", [(1, "sqlite"), (2, "sqlite"), (3, "postgres")],
                         indirect=["site"])
def test_under_load_every_job_runs_once_and_keeps_its_exit_code(cluster, victims, seed):
    tasks, singles = 200, 120
    ran = cluster.work / "ran"
    ran.touch()

    def submit(number):
        job = cluster.submit(f"echo $SLURM_JOB_ID >>ran; exit {number % 5}", "-o", "/dev/null")
        return job, f"{number % 5}:0"

    array = cluster.submit("echo ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID >>ran;"
                           "exit $((SLURM_ARRAY_TASK_ID % 3))",
                           f"--array=1-{tasks}%3", "-o", "/dev/null")
    with ThreadPoolExecutor(4) as clients:
        submitted = clients.map(submit, range(singles))
        # Moments are counted in jobs, so that they fall within the load on any machine.
        for moment in sorted(random.Random(seed).sample(range(tasks + singles - 40), 8)):
            wait_for(lambda: ran.read_text().count("\n") >= moment, f"{moment} jobs to have run")
            cluster.kill_daemons(*victims)
            cluster.up()
        expected = dict(submitted)
    assert len(expected) == singles
    expected |= {f"{array}_{task}": f"{task % 3}:0" for task in range(1, tasks + 1)}

    cluster.await_empty_queue()
    assert sorted(ran.read_text().split()) == sorted(expected)
    records = cluster.records("JobID,ExitCode", "-X", "--duplicates")
    assert sorted(map(tuple, records)) == sorted(expected.items())


@any_daemons
def test_a_running_job_goes_on(cluster, victims):
    job = cluster.submit(f"echo $$; touch started; {BLOCK}; srun echo step; exit 9")
    cluster.await_file("started")
    script = int(cluster.output(job))
    cluster.kill_daemons(*victims)
    cluster.up()
    assert cluster.queue("-t", "RUNNING") == [job]
    cluster.release()
    assert cluster.await_end(job) == "FAILED"
    assert cluster.field(job, "ExitCode") == "9:0"
    assert cluster.output(job) == f"{script}\nstep\n"


@any_daemons
def test_a_running_step_keeps_its_streams_signals_and_status(cluster, victims):
    script = f"trap 'exit 6' USR1; echo $SLURM_JOB_ID; read word; echo $word; {BLOCK}"
    srun = cluster.spawn("srun", "sh", "-c", script)
    job = srun.stdout.readline().strip()
    cluster.kill_daemons(*victims)
    srun.stdin.write("during\n")
    srun.stdin.flush()
    assert srun.stdout.readline() == "during\n"
    cluster.up()
    srun.send_signal(signal.SIGUSR1)
    assert srun.wait(PATIENCE) == 6
    assert cluster.await_end(job) == "FAILED"
    assert cluster.field(job, "ExitCode") == "6:0"


@any_daemons
def test_a_job_that_ends_during_the_outage_is_recorded(cluster, victims):
    job = cluster.submit(f"touch started; {BLOCK}; exit 5")
    dependent = cluster.submit("true", f"--dependency=afternotok:{job}")
    cluster.await_file("started")
    cluster.kill_daemons(*victims)
    cluster.release()
    wait_for(lambda: not any("slurm_s" in name for name in cluster.processes().values()),
             "the script to end")
    cluster.up()
    assert cluster.await_end(job) == "FAILED"
    assert cluster.field(job, "ExitCode") == "5:0"
    assert cluster.await_end(dependent) == "COMPLETED"


@any_daemons
def test_a_job_can_be_cancelled_after_the_outage(cluster, victims):
    job = cluster.start("echo $$")
    script = int(cluster.output(job))
    cluster.kill_daemons(*victims)
    cluster.up()
    cluster.run("scancel", job)
    assert cluster.await_end(job) == "CANCELLED"
    assert not is_alive(script)


@any_daemons
def test_sbatch_waits_out_an_outage_and_makes_one_job(cluster, victims):
    cluster.kill_daemons(*victims)
    sbatch = cluster.spawn("sbatch", "--parsable", "--hold", "--wrap", "true")
    wait_for(lambda: is_waiting(sbatch, "sbatch"), "sbatch to try")
    cluster.up()
    output, errors = sbatch.communicate(timeout=PATIENCE)
    assert (sbatch.returncode, errors) == (0, "")
    assert cluster.queue() == [output.strip()]


@any_daemons
def test_sbatch_wait_gets_its_status_across_an_outage(cluster, victims):
    sbatch = cluster.spawn("sbatch", "--wait", "--wrap", f"touch started; {BLOCK}; exit 4")
    cluster.await_file("started")
    cluster.kill_daemons(*victims)
    cluster.up()
    cluster.release()
    assert sbatch.wait(PATIENCE) == 4


@any_daemons
def test_sbatch_gives_up_on_a_long_outage_and_makes_no_job(cluster, victims):
    cluster.kill_daemons(*victims)
    errors = cluster.refusal("sbatch", "--wrap", "true", env={"BULKHEAD_RETRY_SECONDS": "1"})
    assert "Unable to contact" in errors
    cluster.up()
    assert cluster.records("JobID") == []


@on_both_stores
def test_waiting_jobs_keep_their_holds_dependencies_and_ids(cluster):
    held = cluster.submit("echo $WORD >result", "--hold", env={"WORD": "kept"})
    after = cluster.submit("cat result", f"--dependency=afterok:{held}")
    cluster.kill_daemons(*VICTIMS["both"])
    cluster.up()
    cluster.await_reason(held, "JobHeldUser")
    assert int(cluster.submit("true")) > int(after)
    cluster.run("scontrol", "release", held)
    assert cluster.await_end(after) == "COMPLETED"
    assert cluster.output(after) == "kept\n"
