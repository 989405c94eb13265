"""salloc's interactive step, WaitTime, --batch, srun's aids to debugging, and missing directories."""

import re
import signal

from harness import ONE_NODE, PATIENCE, read_process_file, wait_for

TWO_NODES = ONE_NODE.replace("NodeName=n1 CPUs=8", "NodeName=n[1-2] CPUs=4")


def test_sallocs_shell_is_a_step_that_takes_nothing_from_others(site):
    site.up(conf=TWO_NODES + 'LaunchParameters=use_interactive_step\n'
            'InteractiveStepOptions="--interactive --preserve-env $SHELL"\n')
    session = """echo $SLURMD_NODENAME $SLURM_STEP_ID $SLURM_NTASKS $SLURM_NNODES $SLURM_CPU_BIND $SLURM_GPU_BIND $SLURM_DISTRIBUTION
                 srun -I printenv SLURM_STEP_ID </dev/null | uniq -c
                 squeue -hs -o %i | grep interactive; srun --interactive true; exit 3"""
    ran = site.attempt("salloc", "-N2", "-n8", stdin=session, env={"SHELL": "/bin/sh"})
    job = ran.stderr.split("Granted job allocation ")[1].split()[0]
    assert ran.stdout.split() == ["n1", "4294967290", "8", "2", "8", "0", f"{job}.interactive"]
    assert "Duplicate job step id" in ran.stderr and ran.returncode == 3
    assert site.await_end(job) == "FAILED"
    assert site.records("JobID,JobName,NNodes,ExitCode", "-j", f"{job}.interactive")[-1] == [
        f"{job}.interactive", "interactive", "1", "3:0"]
    assert site.records("JobID", "-j", job) == [[job], [f"{job}.interactive"], [f"{job}.0"]]
    assert site.run("salloc", "sh", "-c", "echo ${SLURM_STEP_ID-here}") == "here\n"


def test_wait_time_is_the_default_of_wait(site):
    site.up(conf=ONE_NODE + "WaitTime=1\n")
    assert "task 1: running" in site.refusal("srun", "-n2", "sh", "-c", "exec sleep $((SLURM_PROCID * 600))")
    site.run("srun", "-n2", "-W0", "sh", "-c", "exec sleep $((SLURM_PROCID * 2))")
    assert re.search(r"WaitTime += 1 sec", site.run("scontrol", "show", "config"))


def test_batch_chooses_the_scripts_node(site):
    site.up(conf=ONE_NODE.replace("NodeName=n1 ", "NodeName=n1 CPUs=2 RealMemory=1000 Features=a\n"
                                  "NodeName=n2 Features=b "))
    job = site.submit("echo $SLURMD_NODENAME $SLURM_JOB_NODELIST; srun -l printenv SLURMD_NODENAME | sort; exit 4",
                      "-N2", "-C", "a|b", "--batch=b")
    assert site.await_end(job) == "FAILED"
    assert site.output(job) == "n2 n[1-2]\n0: n1\n1: n2\n"
    assert site.records("NodeList,ExitCode", "-j", f"{job}.batch")[-1] == ["n2", "4:0"]
    assert "BatchHost=n2" in site.run("scontrol", "show", "job", job)
    assert "not a subset" in site.refusal("sbatch", "-C", "a", "--batch=b", "--wrap", "true")


def test_tasks_wait_for_a_debugger_before_their_first_instruction(cluster):
    srun = cluster.spawn("srun", "-Q", "-n2", "--debugger-test", "echo", "ran")
    pids = [int(srun.stderr.readline().split("pid:")[1].split(",")[0]) for _ in range(2)]
    for pid in pids:
        wait_for(lambda: "State:\tT" in read_process_file(pid, "status"), "the task to stop")
        assert read_process_file(pid, "comm") == "echo\n"
    cluster.run("scancel", *cluster.queue())
    assert srun.communicate(timeout=PATIENCE)[0] == ""


def test_slurmd_debug_reports_each_task(cluster):
    said = cluster.attempt("srun", "-n2", "--slurmd-debug=verbose", "sh", "-c", "exit $SLURM_PROCID").stderr
    assert "starting 2 tasks" in said and re.search(r"task 1 \(\d+\) exited with status 1", said)
    assert "starting" not in cluster.attempt("srun", "--slurmd-debug=info", "true").stderr


def test_two_quick_interrupts_end_tasks_that_ignore_them(cluster):
    srun = cluster.spawn("srun", "-Q", "-X", "sh", "-c", "trap '' INT; echo ready; exec sleep 600")
    srun.stdout.readline()
    said = ""
    while "forcing job termination" not in said:
        srun.send_signal(signal.SIGINT)
        said = srun.stderr.readline()
    assert srun.wait(PATIENCE) == 128 + signal.SIGKILL


def test_no_result_is_written_in_place_of_a_missing_working_directory(cluster):
    ran = cluster.attempt("srun", "-D", "/proc/nowhere", "sh", "-c", "ls -A; touch result", user="nobody")
    assert ran.returncode == 1 and ran.stdout == ""
    assert "couldn't chdir to `/proc/nowhere'" in ran.stderr and "Permission denied" in ran.stderr


def test_a_task_that_has_itself_traced_is_suspended_like_any_other(cluster):
    task = "import ctypes, os, time; ctypes.CDLL(None).ptrace(0, 0, 0, 0); print(os.getpid(), flush=True); time.sleep(600)"
    srun = cluster.spawn("srun", "-Q", "python3", "-ISc", task)
    pid = int(srun.stdout.readline())
    [job] = cluster.queue()
    for verb, state in ("suspend", "T"), ("resume", "S"):
        cluster.run("scontrol", verb, job)
        wait_for(lambda: f"State:\t{state}" in read_process_file(pid, "status"), f"{verb} to take effect")
    cluster.run("scancel", job)
    assert cluster.await_end(job) == "CANCELLED"
