"""JobSubmitPlugins=lua."""

import os

from harness import BLOCK, ONE_NODE

CONF = ONE_NODE + "PartitionName=short Nodes=n1 MaxTime=10\nJobSubmitPlugins=lua\n"


def write_script(site, submit, modify=""):
    """The body of the first function starts on line 2."""
    (site.directory / "job_submit.lua").write_text(
        f"function slurm_job_submit(job, partitions, uid)\n{submit}\nreturn slurm.SUCCESS end\n"
        f"function slurm_job_modify(job, old, partitions, uid)\n{modify}\nreturn slurm.SUCCESS end\n")


def start(site, submit, modify=""):
    write_script(site, submit, modify)
    site.up(conf=CONF)


def test_the_script_reads_and_changes_a_job(site):
    start(site, """
        if job.time_limit == slurm.NO_VAL and job.partition == nil then
            job.partition = "short"
            job.time_limit = partitions.short.max_time - 3
        end
        job.comment = job.name .. " " .. job.cpus_per_task .. " " .. job.min_mem_per_node
        job.pn_min_memory = 300
        job.environment.GREETING = job.environment.GREETING .. " world"
        slurm.log_user("routed for %u", uid)""")
    result = site.attempt("sbatch", "--parsable", "-J", "x", "-c2", "--mem=200", "--wrap",
                          "echo $GREETING $SLURM_MEM_PER_NODE", env={"GREETING": "hello"})
    assert result.stderr == f"sbatch: routed for {os.geteuid()}\n"
    job = result.stdout.strip()
    assert site.await_end(job) == "COMPLETED"
    assert site.output(job) == "hello world 300\n"
    assert site.records("Partition,Timelimit,Comment", "-X", "-j", job) == [
        ["short", "00:07:00", "x 2 200"]]


def test_a_refusal_carries_the_script_s_words(site):
    start(site, 'if true then slurm.log_user("one\\ntwo") return slurm.ESLURM_INVALID_QOS end')
    assert site.refusal("sbatch", "--wrap", "true").splitlines() == [
        "sbatch: error: one", "sbatch: error: two",
        "sbatch: error: Batch job submission failed: Invalid qos specification"]
    assert "Invalid qos" in site.refusal("srun", "true")
    assert site.records("JobID") == []


def test_updates_pass_the_script_too(site):
    start(site, "", """
        if job.partition then return slurm.ESLURM_ACCESS_DENIED end
        job.comment = old.name .. " to " .. job.name""")
    job = site.submit("true", "-H", "-J", "a")
    assert "denied" in site.refusal("scontrol", "update", f"JobId={job}", "Partition=short")
    site.run("scontrol", "update", f"JobId={job}", "JobName=b")
    assert site.run("squeue", "-h", "-o", "%P %k") == "main a to b\n"


def test_a_script_that_fails_refuses_that_job_only(site):
    start(site, """if job.name == "nil" then return job.qos.x end
        if job.name == "loop" then while true do pcall(function() while true do end end) end end
        if job.name == "format" then slurm.log_info("%d", "x") end
        if job.name == "exit" then os.exit(1) end
        if job.name == "memory" then hoard = {} for i = 1, 1e9 do hoard[i] = ("x"):rep(99999) end end
        if job.name == "value" then job.num_tasks = -1 end""")
    for name, cause in [("nil", "job_submit.lua:2: attempt to index"),
                        ("loop", "job_submit.lua:3: the script runs too long"),
                        ("format", "job_submit.lua:4: bad argument"),
                        ("exit", "job_submit.lua:5: attempt to call"),
                        ("memory", "job_submit.lua: the script needs more than 32 MB"),
                        ("value", "job_submit.lua: job_desc.num_tasks")]:
        assert cause in site.refusal("sbatch", "-J", name, "--wrap", "true")
        site.submit("true", "-H")


def test_a_script_that_waits_holds_up_only_submissions(site):
    start(site, f'os.execute("cd {site.work}; touch called; {BLOCK}")')
    sbatch = site.spawn("sbatch", "--wrap", "true")
    site.await_file("called")
    assert site.queue() == []
    site.release()
    assert sbatch.wait() == 0


def test_a_changed_script_is_taken_up_unless_it_is_faulty(site):
    start(site, 'job.comment = "first"')
    for body in ('job.comment = "second"', "not lua"):
        write_script(site, body)
        assert site.field(site.submit("true", "-H"), "Comment") == "second"
    assert "job_submit.lua:2:" in site.refusal("scontrol", "reconfigure")
    site.down()
    assert "job_submit.lua:2:" in site.refusal("bulkhead", "up")
