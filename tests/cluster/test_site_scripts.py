"""Prolog, Epilog and their kin, and what else surrounds a job's processes."""

import os
import pwd
import re
from pathlib import Path

import pytest

from harness import BLOCK, ONE_NODE, is_alive, read_process_file, wait_for


def script(site, name, text):
    path = site.work / name
    path.write_text(f"#!/bin/sh\ncd {site.work}\n{text}\n")
    path.chmod(0o755)
    return path


def start(site, *lines, **scripts):
    keys = [f"{key}={script(site, key, text)}" for key, text in scripts.items()]
    site.up(conf="\n".join([ONE_NODE, *keys, *lines, ""]))


def drain_reason(site):
    return site.run("sinfo", "-h", "-t", "drain", "-o", "%E").strip()


def test_the_scripts_run_in_order_around_a_job_and_its_tasks(site):
    note = "echo $SLURM_SCRIPT_CONTEXT $SLURM_JOB_ID $SLURM_JOB_EXIT_CODE2 >>log"
    start(site, Prolog=note, Epilog=note, TaskEpilog=note, SrunProlog=note, SrunEpilog=note,
          TaskProlog=f"{note}; echo 'export ADDED=a b'; echo unset GONE; echo print hello; echo other")
    job = site.submit("srun sh -c 'echo $ADDED ${GONE-unset}'; exit 3", env={"GONE": "1"})
    assert site.await_end(job) == "FAILED"
    assert site.output(job) == "hello\nhello\na b unset\n"
    stages = ["prolog_slurmd", "prolog_task", "prolog_srun", "prolog_task", "epilog_task",
              "epilog_srun", "epilog_task"]
    assert site.read("log").splitlines() == [f"{stage} {job}" for stage in stages] + [f"epilog_slurmd {job} 3:0"]


def test_every_job_of_a_burst_gets_its_scripts_and_they_leave_nothing(site):
    note = "setsid sleep 1000 & echo $! >>strays; echo $SLURM_SCRIPT_CONTEXT >>log-$SLURM_JOB_ID"
    start(site, Prolog=note, Epilog=note)
    assert site.await_end(site.submit("echo job >>log-$SLURM_JOB_ID", "--array=1-30")) == "COMPLETED"
    logs = [log.read_text() for log in site.work.glob("log-*")]
    assert logs == ["prolog_slurmd\njob\nepilog_slurmd\n"] * 30
    assert not [pid for pid in site.read("strays").split()
                if is_alive(pid) and read_process_file(pid, "comm") == "sleep\n"]


def test_a_job_that_has_ended_keeps_its_outcome_during_the_epilog(site):
    start(site, Epilog=BLOCK)
    job = site.submit("true")
    wait_for(lambda: site.queue("-t", "CG") == [job], "the job to be completing")
    site.run("scancel", job)
    site.run("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=test")
    site.release()
    assert site.await_end(job) == "COMPLETED"


def test_a_user_can_neither_break_the_prolog_nor_cut_it_short(site):
    start(site, Prolog=f"touch in-prolog-$SLURM_JOB_ID; {BLOCK}; touch done-$SLURM_JOB_ID")
    site.run("salloc", "sh", "-c", "echo $SLURM_JOB_ID >id; until [ -e in-prolog-$SLURM_JOB_ID ]; do sleep 0.05; done")
    site.release()
    site.await_file(f"done-{site.read('id').strip()}")
    assert site.await_end(site.submit("true", "-J", "a" * 1000, "-o", "%x" * 200)) == "FAILED"
    assert drain_reason(site) == ""


def test_a_step_waits_for_the_prolog_and_a_cancellation_does_not(site):
    start(site, Prolog=f"touch in-prolog-$SLURM_JOB_NAME; {BLOCK}; touch done")
    job = site.submit("touch ran", "-J", "batch")
    srun = site.spawn("srun", "-J", "step", "ls", "done")
    site.await_file("in-prolog-batch")
    site.await_file("in-prolog-step")
    site.run("scancel", job)
    assert site.await_end(job) == "CANCELLED"
    site.release()
    assert srun.communicate()[0] == "done\n"
    assert not (site.work / "ran").exists()


@pytest.mark.parametrize("text, lines", [("exit 1", []), ("sleep 1000", ["PrologEpilogTimeout=1"])])
def test_a_failed_prolog_drains_the_node_and_holds_the_job(site, text, lines):
    start(site, *lines, Prolog=text, Epilog="touch epilog")
    job = site.submit("touch ran")
    assert wait_for(lambda: drain_reason(site), "the node to be drained") == "Prolog error"
    wait_for(lambda: site.run("squeue", "-h", "-j", job, "-o", "%T %Q") == "PENDING 0\n", "the hold")
    assert (site.work / "epilog").exists() and not (site.work / "ran").exists()


def test_a_failed_prolog_fails_srun(site):
    start(site, Prolog="exit 1")
    site.refusal("srun", "touch", "ran")
    assert wait_for(lambda: drain_reason(site), "the node to be drained") == "Prolog error"
    assert not (site.work / "ran").exists()


def test_a_failed_epilog_drains_the_node_and_spares_the_job(site):
    start(site, Epilog="exit 1")
    site.complete("true")
    assert drain_reason(site) == "Epilog error"


def test_a_users_prolog_that_fails_keeps_the_task_from_running(cluster):
    failing = script(cluster, "failing", "exit 3")
    result = cluster.attempt("srun", "--task-prolog", failing, "touch", "ran")
    assert result.returncode == 3 and "--task-prolog failed status=3" in result.stderr
    assert "No such file" in cluster.refusal("srun", "--task-prolog=/missing", "touch", "ran")
    assert "prolog failed rc = 3" in cluster.refusal("srun", "--prolog", failing, "touch", "ran")
    assert not (cluster.work / "ran").exists()


def test_a_job_without_exports_gets_a_login_environment(cluster):
    show = "echo $HOME ${MINE-none} ${MORE-none}; srun true"
    home = pwd.getpwuid(os.geteuid()).pw_dir
    mine = {"env": {"MINE": "1"}}
    assert cluster.complete(show, "--export=NONE", **mine).endswith(f"{home} none none\n")
    assert cluster.complete(show, "--export=MINE", **mine).endswith(f"{home} 1 none\n")
    assert cluster.complete(show, "--export=NIL", **mine) == "none none\n"
    (cluster.work / "variables").write_text("MORE=a\nb\0")
    assert cluster.complete(show, "--export-file=variables", **mine) == "none a b\n"


def test_an_exported_function_arrives_whole(cluster):
    (cluster.work / "job").write_text("#!/bin/bash\ngreet\nsrun bash -c greet\n")
    cluster.run("bash", "-c", "greet() { echo one\necho 'two, three'; }; export -f greet; sbatch -W -o out job")
    assert cluster.read("out") == "one\ntwo, three\n" * 2


def test_a_job_checkpoints_on_its_signal_and_requeues_itself(cluster):
    body = ("if [ -n \"$SLURM_RESTART_COUNT\" ]; then echo run $SLURM_RESTART_COUNT; exit; fi\n"
            "limit() { scontrol update JobId=$SLURM_JOB_ID TimeLimit=$1; }\n"
            f"trap 'echo saved; limit 60; scontrol requeue $SLURM_JOB_ID' USR1; limit 10; {BLOCK}")
    output = cluster.complete(body, "-t60", "--signal=B:USR1@600", "--open-mode=append")
    assert "saved\n" in output and "DUE TO JOB REQUEUE" in output and output.endswith("run 1\n")


def test_a_suspended_job_stands_still_until_it_is_resumed_or_ended(cluster):
    def states(job):
        pids = [cluster.read(f"{name}-{job}").strip() for name in ("script", "task")]
        return {read_process_file(pid, "stat").split()[2] == "T" for pid in pids}

    body = ("echo $$ >script-$SLURM_JOB_ID; "
            "srun sh -c 'echo $$ >task-$SLURM_JOB_ID; touch on-$SLURM_JOB_ID; exec sleep 1000' & wait")
    job = cluster.submit(body)
    cluster.await_file(f"on-{job}")
    for verb, stopped in (("suspend", True), ("resume", False), ("suspend", True)):
        cluster.run("scontrol", verb, job)
        wait_for(lambda: states(job) == {stopped}, f"{verb} to take effect")
    cluster.run("scancel", job)
    assert cluster.await_end(job) == "CANCELLED"


def test_test_only_names_a_start_and_submits_nothing(cluster):
    for command in (["sbatch", "--test-only", "--wrap=true"], ["srun", "--test-only", "true"]):
        result = cluster.attempt(*command)
        assert (result.returncode, result.stdout) == (0, "")
        assert result.stderr.endswith(" using 1 processors on nodes n1 in partition main\n")
    assert "allocation failure: " in cluster.refusal("sbatch", "--test-only", "-n500", "--wrap=true")
    assert cluster.records("JobID") == []


@pytest.mark.parametrize("key", ["Prolog", "Epilog"])
def test_the_output_of_a_failed_script_is_kept_for_the_administrator(site, key):
    start(site, **{key: "head -c 1M /dev/zero; echo out; echo no scratch disk >&2; exit 1"})
    job = site.submit("true")
    wait_for(lambda: drain_reason(site), "the node to be drained")
    told = wait_for(lambda: re.search(r"its output is in (\S+)\.", site.run(
        "sacct", "-nPD", "-o", "SystemComment,Warnings", "-j", job)), "the record")
    assert Path(told[1]).read_text().endswith("out\nno scratch disk\n")
    assert os.stat(told[1]).st_mode & 0o777 == 0o600


@pytest.mark.parametrize("last, is_named", [("true", True), ("kill $(cat monitor)", False)])
def test_what_a_prolog_starts_runs_until_after_the_epilog(site, last, is_named):
    monitor = "sh -c 'until [ -e ran ]; do sleep 0.05; done; head -c 1M /dev/zero; touch saw; exec sleep 1000'"
    start(site, Prolog=f"{monitor} & echo $! >monitor", Epilog=f"kill -0 $(cat monitor) && {last}")
    job = site.submit("touch ran; until [ -e saw ]; do sleep 0.05; done")
    assert (site.await_end(job), drain_reason(site)) == ("COMPLETED", "")
    assert not is_alive(int(site.read("monitor"))) and site.field(job, "Leftovers") == ""
    assert ("Prolog left sleep running" in site.field(job, "Warnings")) == is_named


def test_what_a_prolog_puts_into_dev_shm_is_there_in_the_job(namespaces, site):
    site.use_private_mounts("mount -t tmpfs none /dev/shm; mkdir /dev/shm/old /dev/shm/used; touch /dev/shm/other")
    start(site, Prolog="mkdir /dev/shm/new /dev/shm/used/job; echo set >/dev/shm/file",
          Epilog="cat /dev/shm/file /dev/shm/new/result >kept")
    job = site.submit("ls /dev/shm /dev/shm/used; cat /dev/shm/file; srun -D /dev/shm/new sh -c 'echo 42 >result'")
    assert site.await_end(job) == "COMPLETED"
    assert site.output(job).split() == ["/dev/shm:", "file", "new", "used", "/dev/shm/used:", "job", "set"]
    assert (site.read("kept"), site.field(job, "Leftovers")) == ("set\n42\n", "")


@pytest.mark.parametrize("launcher, suspended", [("exec", False), ("exec srun", False), ("exec", True)])
def test_a_script_that_traps_cont_gets_its_term_too(site, launcher, suspended):
    start(site, "KillWait=60")
    (site.work / "traps").write_text("trap 'echo TERM >>got; exit' TERM; trap 'echo CONT >>got' CONT\n"
                                     "while :; do sleep 1000 & echo $! $$ >pids; wait; done\n")
    job = site.submit(f"{launcher} bash traps")
    child, shell = wait_for(lambda: (site.work / "pids").exists() and site.read("pids").split(), "the script")
    wait_for(lambda: read_process_file(child, "comm") == "sleep\n", "the script to wait")
    if suspended:
        site.run("scontrol", "suspend", job)
        wait_for(lambda: "State:\tT" in read_process_file(shell, "status"), "the script to stop")
    site.run("scancel", job)
    assert site.await_end(job) == "CANCELLED"
    assert site.read("got").split()[-2:] == ["CONT", "TERM"]


def test_limits_that_are_not_passed_on_are_those_under_slurms_unit(site):
    site.run("sh", "-c", f"ulimit -Sn 500; ulimit -Ss 4000; ulimit -Sc 0; "
             f"bulkhead up --conf {site.configure(ONE_NODE + 'PropagateResourceLimits=NONE')}")
    files, stack, core = site.run("sh", "-c", "ulimit -Hn; ulimit -Hs; ulimit -Hc").split()
    show = "ulimit -Sn; ulimit -Ss; ulimit -Sc"
    assert site.complete(f"{show}; srun sh -c '{show}'").split() == [str(min(int(files), 131072)), stack, core] * 2


def test_the_scripts_of_a_node_know_the_configuration(site):
    note = 'echo "$SLURM_CONF" >>log'
    start(site, Prolog=note, Epilog=note)
    site.complete(note)
    [path] = set(site.read("log").splitlines())
    assert "Prolog=" in Path(path).read_text()
