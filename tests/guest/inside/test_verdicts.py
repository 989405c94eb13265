"""For each way to die: the right state on the right step, and on no other."""

import random

import pytest

from guest import meminfo_mb, node_conf, pinned
from harness import BLOCK, wait_for

HOG = "misbehave hog 200 0"
# It must not poll: a process that asks for memory while the hog dies can make the kernel kill again.
BYSTANDER = "mkfifo up go; srun --overlap -n1 sh -c 'echo >up; read line <go' & read line <up"
NEST = ("own=/sys/fs/cgroup$(sed -n 's/^0:://p; s|.*:memory:|/memory|p' /proc/self/cgroup);"
        "mkdir $own/inner; echo $$ >$own/inner/cgroup.procs")
OOM, DONE = "OUT_OF_MEMORY", "COMPLETED"


def states(cluster, job):
    """Of the job, its script and its steps."""
    cluster.await_end(job)
    return [state.split()[0] for [state] in cluster.records("State", "-j", job)]


def last_line(cluster, job):
    return cluster.output(job).splitlines()[-1]


@pytest.mark.parametrize("script, expected, sentence", [
    (f"exec {HOG}", [OOM, OOM], "job's limit of 128 MB; ask for more next time, such as --mem=256M."),
    (f"{HOG}; exit 0", [OOM, OOM], "job's limit of 128 MB"),
    (f"srun sh -c '{HOG}; exit 0'; exit 0", [DONE, DONE, OOM], "job's limit of 128 MB"),
    (f"{BYSTANDER}; srun --overlap -n1 {HOG}; echo >go; wait", [DONE, DONE, DONE, OOM], "job's limit"),
    (f"{BYSTANDER}; srun --overlap -n1 --mem=40 misbehave hog 60 0; echo >go; wait",
     [DONE, DONE, DONE, OOM], "step's limit of 40 MB"),
    (f"{NEST}; {HOG}", [OOM, OOM], "job's limit of 128 MB"),
    ("kill -KILL $$", ["FAILED", "FAILED"], "ended by signal 9"),
    ("exit 137", ["FAILED", "FAILED"], "itself exited with status 137"),
], ids=["script", "child", "task's child", "beside a step", "step limit", "nested", "SIGKILL", "exit 137"])
def test_way_to_die(cluster, script, expected, sentence):
    job = cluster.submit(script, "-n2")
    assert states(cluster, job) == expected
    assert sentence in last_line(cluster, job)


def test_a_job_that_hangs_after_a_kill_is_still_told_of_it(cluster):
    job = cluster.start(HOG)
    cluster.run("scancel", job)
    assert states(cluster, job) == ["CANCELLED", OOM]
    assert "job's limit" in last_line(cluster, job) and "job's limit" in cluster.field(job, "SystemComment")


def test_the_meter_has_the_spike_and_shared_memory_but_no_cache(cluster):
    job = cluster.submit(f"srun {HOG}; srun misbehave hog 60 0; srun misbehave fill /scratch/cache 200;"
                         "srun sh -c 'misbehave fill /dev/shm/file 30; misbehave leave-ipc 2 10240'")
    assert states(cluster, job) == [DONE, DONE, OOM, DONE, DONE, DONE]
    killed, spike, cache, shared = [float(size[:-1]) for [size] in
                                    cluster.records("MaxRSS", "--units=M", "-j", job)[2:]]
    # The kernel lets a process that it has killed pass the limit by a few pages, so that it can exit.
    assert 115 < killed < 130 and 58 < spike < 70 and cache < 15 and 48 < shared < 60


@pytest.mark.parametrize("option, attempts", [("--requeue", ["NODE_FAIL", DONE]), ("--no-requeue", ["NODE_FAIL"])])
def test_a_victim_of_the_node_is_not_blamed(cluster, option, attempts):
    free = meminfo_mb("MemAvailable")
    job = cluster.submit(f'[ "$SLURM_RESTART_COUNT" ] || {{ touch up; {BLOCK}; misbehave hog {free // 2} 0; }}',
                         option, f"--mem={free * 3 // 4}", "--open-mode=append")
    cluster.await_file("up")
    with pinned(free * 2 // 3):
        cluster.release()
        wait_for(lambda: cluster.records("State", "-XD", "-j", job)[0] == ["NODE_FAIL"], "the kill")
    cluster.await_end(job)
    assert [state for [state] in cluster.records("State", "-XD", "-j", job)] == attempts
    assert "not at fault" in last_line(cluster, job)


def test_a_job_that_has_the_whole_node_is_stopped_at_its_own_limit(site):
    site.up(conf=node_conf().replace(f"RealMemory={meminfo_mb('MemTotal')}", "RealMemory=150"))
    site.complete("misbehave fill /scratch/residue 20")
    job = site.submit(f"misbehave fill /scratch/cache 200; {HOG}", "--mem=0")
    assert (site.await_end(job), site.field(job, "Cause")) == (OOM, "job_limit")


def test_retry_mem_follows_only_a_kill_at_the_jobs_own_limit(cluster):
    grows = cluster.submit("misbehave hog 100 0", "--mem=40", "--retry-mem=2x")
    bounded = cluster.submit(HOG, "--mem=40", "--retry-mem=2x:1")
    others = [cluster.submit(script, "--retry-mem=2x") for script in
              ("exit 137", "kill -KILL $$", "srun --mem=40 misbehave hog 60 0")]
    cluster.await_empty_queue()
    assert cluster.records("ReqMem,State", "-XD", "-j", grows) == [["40M", OOM], ["80M", OOM], ["160M", DONE]]
    assert cluster.records("ReqMem,State", "-XD", "-j", bounded) == [["40M", OOM], ["80M", OOM]]
    assert cluster.records("State", "-XD", "-j", ",".join(others)) == [["FAILED"]] * 3


def test_no_wrong_verdict_among_200_mixed_jobs(cluster):
    innocent = [("true", DONE), ("misbehave hog 20 0", DONE), ("exit 137", "FAILED"),
                ("kill -KILL $$", "FAILED"), ("misbehave fill /scratch/$$ 36; rm /scratch/$$", DONE),
                ("srun true", DONE)]
    chance = random.Random(1)
    jobs = [("misbehave hog 48 0", OOM)] * 20 + chance.choices(innocent, [6, 3, 3, 3, 1, 1], k=180)
    chance.shuffle(jobs)
    (cluster.work / "lines").write_text("".join(f"{line}\n" for line, _ in jobs))
    array = cluster.submit('eval "$(sed -n ${SLURM_ARRAY_TASK_ID}p lines)"', "--array=1-200", "--mem=32",
                           "-o", "/dev/null")
    cluster.await_end(array)
    assert dict(cluster.records("JobID,State", "-XD", "-j", array)) == {
        f"{array}_{task}": state for task, (_, state) in enumerate(jobs, 1)}


def test_memory_settings_mean_what_they_do_in_slurm(site):
    (site.directory / "cgroup.conf").write_text("AllowedRAMSpace=150\nMinRAMSpace=60\nMaxRAMPercent=25\n")
    site.up(conf=node_conf("VSizeFactor=400"))
    jobs = [site.submit(script, f"--mem={mem}") for mem, script in
            ((100, "misbehave hog 130 0"), (20, "misbehave hog 45 0"), (400, "misbehave hog 300 0"),
             (100, "ulimit -v"))]
    assert [site.await_end(job) for job in jobs] == [DONE, DONE, OOM, DONE]
    assert site.output(jobs[3]) == f"{400 * 1024}\n"
