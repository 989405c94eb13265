"""Preemption, backfill and the reasons for waiting, with real jobs."""

from pathlib import Path

from harness import ONE_NODE, read_process_file, wait_for


def test_a_preempted_job_gets_its_grace_time_and_is_told_why(site):
    site.up(conf=ONE_NODE + """
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=spare Nodes=ALL GraceTime=2
PartitionName=urgent Nodes=ALL PriorityTier=2
""")
    step = "trap 'touch warned' TERM; touch ready; while :; do sleep 0.05; done"
    victim = site.submit(f'srun sh -c "{step}"', "-p", "spare", "--exclusive")
    site.await_file("ready")
    assert site.await_end(site.submit("true", "-p", "urgent")) == "COMPLETED"
    assert site.await_end(victim) == "PREEMPTED"
    assert (site.work / "warned").exists()
    assert "DUE TO PREEMPTION" in site.output(victim)


def test_a_qos_suspends_another_until_its_job_is_done(site):
    site.up(conf=ONE_NODE + "PreemptType=preempt/qos\nPreemptMode=SUSPEND,GANG\n")
    site.run("sacctmgr", "-i", "add", "qos", "rush", "Preempt=normal")
    victim = site.submit("echo $$ >pid.new; mv pid.new pid; exec sleep 1000", "--exclusive", "--mem=10")
    site.await_file("pid")

    def is_stopped():
        return read_process_file(site.read("pid").strip(), "stat").split()[2] == "T"

    rush = site.start("true", "-q", "rush", "--mem=10")
    wait_for(is_stopped, "the victim to stop")
    assert f"in favour of job {rush}" in site.run("bulkhead", "why", victim)
    site.release()
    wait_for(lambda: not is_stopped(), "the victim to go on")
    assert site.run("squeue", "-h", "-j", victim, "-o", "%T") == "RUNNING\n"


def test_why_names_who_is_ahead_and_when_the_job_should_start(cluster):
    running = cluster.start("true", "-t", "30")
    large = cluster.submit("true", "--exclusive", "-t", "10")
    long = cluster.submit("true", "-t", "60")
    cluster.await_reason(long, "Priority")
    end = cluster.run("squeue", "-h", "-j", running, "-o", "%e").strip()
    assert cluster.run("squeue", "-h", "--start", "-j", large, "-o", "%S").strip() == end
    assert "free 1 whole node" in cluster.run("bulkhead", "why", large)
    assert f"should start by {end}" in cluster.run("bulkhead", "why", large)
    assert f"behind 1 job(s) of higher priority in the partition main, led by job {large}" in cluster.run(
        "bulkhead", "why", long)


def test_why_names_the_limit(site):
    site.up(conf=ONE_NODE + "AccountingStorageEnforce=limits,qos\n")
    site.run("sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxJobsPerUser=1")
    site.start("true")
    waiting = site.submit("true")
    site.await_reason(waiting, "QOSMaxJobsPerUserLimit")
    assert "normal" in site.run("bulkhead", "why", waiting)
    site.run("sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxJobsPerUser=2")
    assert site.await_end(waiting) == "COMPLETED"


def test_limits_hold_through_updates_suspensions_and_preemption(site):
    site.up(conf=ONE_NODE + "AccountingStorageEnforce=limits\nPreemptType=preempt/qos\nPreemptMode=CANCEL\n")
    site.run("sacctmgr", "-i", "add", "qos", "rush", "Preempt=normal", "MaxJobsPerUser=1",
             "MaxSubmitJobsPerUser=2", "MaxTRESPerJob=cpu=4")
    low = site.start("true")
    whole_node = site.submit("true", "-q", "rush", "--exclusive")
    site.await_reason(whole_node, "Resources")
    assert site.field(low, "State") == "RUNNING"
    site.run("scancel", whole_node)
    site.run("scontrol", "suspend", site.start("true", "-q", "rush"))
    site.await_reason(site.submit("true", "-q", "rush"), "QOSMaxJobsPerUserLimit")
    assert "QOS policy" in site.refusal("scontrol", "update", f"JobId={site.submit('true', '-H')}", "QOS=rush")


def test_defaults_per_gpu_take_no_partition_off_a_jobs_list(site):
    site.up("--conf", Path(__file__).resolve().parent.parent / "compat/gpu-site/cluster.conf")
    site.run("scontrol", "update", "PartitionName=main", "State=DOWN")
    job = site.submit("true", "-p", "main,pergpu", "-G2")
    assert site.await_end(job) == "COMPLETED"
    assert site.field(job, "Partition") == "pergpu"


def test_more_nodes_than_tasks_are_refused_with_both_counts(site):
    site.up("--conf", Path(__file__).resolve().parent.parent / "compat/gpu-site/cluster.conf")
    job = site.submit("true", "--hold", "-n1")
    assert "2 nodes need as many tasks" in site.refusal("scontrol", "update", f"JobId={job}", "NumNodes=2")
