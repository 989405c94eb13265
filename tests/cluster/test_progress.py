"""The line that long commands show on a terminal, and nowhere else."""

import os
import re
import signal

from harness import BLOCK, PATIENCE
from screens import open_screen
from test_simulate import MASTERS_CONF


def test_waiting_for_an_array_counts_its_tasks_and_leaves_no_trace(cluster, open_screen):
    script = f"case $SLURM_ARRAY_TASK_ID in 1|2|3) exit 0;; 4|5) exit 7;; esac; {BLOCK}"
    screen = open_screen("sbatch", "--wait", "--array=1-10%1", "--wrap", script)
    screen.expect(r"^━{10}┄{10}  50% .* Array 1: 3 done, 2 failed, 1 running, 4 waiting$")
    cluster.release()
    assert screen.finish() == 7
    assert screen.text() == "Submitted batch job 1"


def test_waiting_for_a_job_shows_its_state_until_a_signal(cluster, open_screen):
    screen = open_screen("sbatch", "--wait", "--hold", "--wrap", BLOCK)
    screen.expect(r"Job 1 PENDING \(JobHeldUser\)$")
    cluster.run("scontrol", "release", 1)
    screen.expect(r"Job 1 RUNNING for [\d:]+ on n1$")
    screen.process.terminate()
    assert screen.finish() == -signal.SIGTERM
    assert screen.text() == "Submitted batch job 1"


def test_no_line_and_no_request_in_a_pipe_in_the_background_or_when_quiet(cluster, open_screen):
    wait = "sbatch --wait --parsable --wrap 'sleep 1.5'"
    screens = [open_screen("sh", "-mc", line) for line in
               (f"{wait} 2>&1 | cat", f"{wait} & wait", f"{wait} --quiet", f"TERM=dumb {wait}")]
    for screen in screens:
        assert screen.finish() == 0
        assert not re.search(rb"\x1b|Job ", screen.written)
    assert "REQUEST_JOB_INFO" not in cluster.run("sdiag")


def test_fault_seeds_and_benchmarks_show_progress(open_screen):
    for options, pattern in [(("--faults", "--seeds", 100_000_000), r"\d+ of 100000000 seeds, 0 failed"),
                             (("--masters", 36_500, "--conf", MASTERS_CONF), r"\d+ of 876000 simulated hours")]:
        screen = open_screen("bulkhead", "simulate", *options)
        screen.expect(pattern)
        screen.process.send_signal(signal.SIGINT)
        assert screen.finish() == -signal.SIGINT and "%" not in screen.text()


def test_a_replay_clears_the_line_before_its_result(site, open_screen):
    os.mkfifo(site.work / "trace")
    screen = open_screen("bulkhead", "simulate", "--swf", "trace", "--cpus", 1)
    with open(site.work / "trace", "w") as trace:
        trace.write("1 0 -1 60 1 -1 -1 1 60 -1 1 1 -1 -1 -1 -1 -1 -1\n")
        screen.until(lambda: trace.write(f";{'x' * 70_000}\n") and "Reading trace" in screen.text(), "the line")
    assert screen.finish() == 0
    assert re.fullmatch(r"Jobs +1\n(.*\n){3}Utilisation +100.00%", screen.text())


def test_a_backup_says_what_it_waits_for(cluster, open_screen):
    controller = cluster.daemon_pid("controller")
    cluster.run("kill", "-STOP", controller)
    try:
        screen = open_screen("bulkhead", "backup", "copy.db", columns=200,
                             env={"BULKHEAD_RETRY_SECONDS": str(PATIENCE)})
        screen.expect("The controller is writing")
    finally:
        cluster.run("kill", "-CONT", controller)
    assert screen.finish() == 0
    assert screen.text() == f"The controller has written and verified {cluster.work}/copy.db."
