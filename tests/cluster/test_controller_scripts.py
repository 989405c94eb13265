"""PrologSlurmctld and EpilogSlurmctld, and the job's own signal at a preemption."""

from harness import BLOCK, ONE_NODE, is_alive, wait_for
from test_site_scripts import start


def test_a_job_waits_for_both_scripts_through_a_restart(site):
    start(site, PrologSlurmctld=f"echo $$ >>prologs; {BLOCK}",
          EpilogSlurmctld="echo $SLURM_SCRIPT_CONTEXT $SLURM_JOB_EXIT_CODE2 $SLURM_JOB_DERIVED_EC >epilog")
    job = site.submit("srun sh -c 'exit 4'; exit 2")
    site.await_file("prologs")
    assert site.run("squeue", "-h", "-t", "CF", "-o", "%i %T") == f"{job} CONFIGURING\n"
    site.kill_daemons("controller")
    site.up()
    wait_for(lambda: len(site.read("prologs").split()) == 2, "the prolog to run again")
    assert not is_alive(site.read("prologs").split()[0])
    site.release()
    assert site.await_end(job) == "FAILED"
    assert site.read("epilog") == "epilog_slurmctld 2:0 1024\n"


def test_a_failed_prolog_requeues_a_batch_job_and_cancels_any_other(site):
    start(site, "MaxBatchRequeue=1", "SchedulerParameters=requeue_delay=0", PrologSlurmctld="exit 3")
    site.await_reason(site.submit("touch ran"), "JobHoldMaxRequeue")
    assert site.await_end(site.submit("touch ran", "--no-requeue")) == "CANCELLED"
    assert "PrologSlurmctld failed" in site.refusal("srun", "touch", "ran")
    assert not (site.work / "ran").exists()


def test_a_cancellation_kills_the_prolog(site):
    start(site, PrologSlurmctld=f"echo $$ >pid.new; mv pid.new pid; {BLOCK}")
    job = site.submit("true")
    site.await_file("pid")
    site.run("scancel", job)
    assert site.await_end(job) == "CANCELLED"
    wait_for(lambda: not is_alive(site.read("pid").strip()), "the prolog to be killed")


def test_the_epilog_may_requeue_its_job(site):
    start(site, "SchedulerParameters=requeue_delay=0",
          EpilogSlurmctld="[ $SLURM_JOB_EXIT_CODE = 0 ] || scontrol requeue $SLURM_JOB_ID")
    job = site.submit("[ $SLURM_RESTART_COUNT ]")
    assert site.await_end(job) == "COMPLETED"


def test_a_script_that_saves_its_work_at_a_preemption_runs_again(site):
    site.up(conf=f"""{ONE_NODE}
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PreemptParameters=send_user_signal
PartitionName=low Nodes=ALL PriorityTier=1 GraceTime=600
PartitionName=high Nodes=ALL PriorityTier=2
""")
    low = site.submit(f"trap 'touch saved; exit 0' USR1; touch began; {BLOCK}",
                      "-p", "low", "--exclusive", "--signal=B:USR1")
    site.await_file("began")
    site.run("srun", "-p", "high", "--exclusive", "ls", "saved")
    assert site.records("State", "-DX", "-j", low)[0] == ["PREEMPTED"]
