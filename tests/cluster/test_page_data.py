"""The routes under /bulkhead/v1/ that the page reads, and its files."""

import json
import re
from urllib.parse import quote

import pytest
from harness import BLOCK, ONE_NODE, wait_for
from web import Web

ROOT = "/bulkhead/v1"


def labels(web, query, **how):
    return [job["label"] for job in web.get(f"{ROOT}/jobs?{query}", **how)["jobs"]]


def test_files_need_no_token_and_data_does(cluster):
    web = Web(cluster)
    page = web.ask("GET", "/", token="")
    assert page.status == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert web.ask("GET", "/", token="", headers={"If-None-Match": page.headers["ETag"]}).status == 304
    assert web.ask("GET", "/page/absent.js", token="").status == 404
    for path in "caller", "jobs", "jobs/1", "jobs/1/why", "nodes", "nodes/n1", "waste":
        assert web.ask("GET", f"{ROOT}/{path}", token="").status == 401
    for path, status, cause in [("jobs?sort=colour", 400, "colour"), ("jobs?limit=1001", 400, "limit"),
                                ("jobs?state=asleep", 400, "ASLEEP"), ("jobs?hours=-1", 400, "hours"),
                                ("jobs?colour=red", 400, "colour"), ("waste?sort=disk", 400, "disk"),
                                ("jobs?search=" + "x" * 201, 400, "200 bytes"), ("jobs/x", 400, "x"),
                                ("jobs/77", 404, "77 not found"), ("nodes/n9", 404, "n9 not found")]:
        reply = web.ask("GET", f"{ROOT}/{path}")
        assert (reply.status, cause in reply.json()["errors"][0]["error"]) == (status, True), path


def test_jobs_are_filtered_sorted_and_paged(cluster):
    b, a, c = (cluster.submit("true", "--hold", "-J", name) for name in ("beta", "Alpha", "gamma"))
    late = cluster.submit("true", "--begin=now+1day", "--array=1-4", "-J", "delta")
    array = f"{late}_[1-4]"
    web = Web(cluster)
    assert labels(web, "sort=name") == [a, b, array, c]
    assert labels(web, "sort=-id&limit=2&offset=1") == [c, a]
    assert labels(web, "sort=id&limit=3&offset=900") == [array]
    assert labels(web, "search=ALPH+main") == [a]
    assert labels(web, "reason=BeginTime") == [array]
    assert labels(web, "state=running") == labels(web, "partition=other") == labels(web, "user=x") == []
    assert web.get(f"{ROOT}/jobs?reason=BeginTime")["reasons"] == [
        {"name": "BeginTime", "count": 4}, {"name": "JobHeldUser", "count": 3}]

    # Each refresh adds to the last, and no job may come twice.
    for ended in [b], [b, a]:
        cluster.run("scancel", ended[-1])
        wait_for(lambda: labels(web, "hours=1&sort=id") == ended, f"{ended} to be listed as ended")
    wait_for(lambda: labels(web, "sort=id") == [c, array], "them to leave the queue")
    waste = web.get(f"{ROOT}/waste")
    assert waste["users"] == [] and waste["everyone"]["memory"]["used"] is None


def test_each_attempt_and_each_task_has_a_page(cluster):
    web = Web(cluster)
    job = cluster.start("true")
    cluster.run("scontrol", "requeuehold", job)
    wait_for(lambda: web.get(f"{ROOT}/jobs/{job}")["attempt"] == 1, "the second attempt")
    first = web.get(f"{ROOT}/jobs/{job}?attempt=0")
    assert (first["state"], first["run"]["nodes"]) == ("REQUEUED", ["n1"])
    assert [one["state"] for one in first["attempts"]] == ["REQUEUED", "PENDING"]
    assert web.ask("GET", f"{ROOT}/jobs/{job}?attempt=2").status == 404

    array = cluster.submit("exit $SLURM_ARRAY_TASK_ID", "--array=0-2")
    cluster.await_end(array)
    whole = web.get(f"{ROOT}/jobs/{array}?state=FAILED")
    assert whole["has_ended"] and whole["report"]["states"] == {"COMPLETED": 1, "FAILED": 2}
    assert [task["selector"] for task in whole["tasks"]["jobs"]] == [f"{array}_1", f"{array}_2"]
    assert "failed with exit code 2" in web.get(f"{ROOT}/jobs/{array}_2")["sentence"]


@pytest.mark.root
def test_private_jobs_stay_private_after_their_owner_has_listed_them(site):
    site.up(conf=ONE_NODE + "PrivateData=jobs\n")
    owner, other = "daemon", "nobody"
    ended = site.submit("true", user=owner)
    site.await_end(ended)
    running = site.start("true", user=owner)
    web = Web(site)
    for user, sees in (owner, True), (other, False), (None, True):
        assert labels(web, "", user=user) == [running] * sees
        assert labels(web, "hours=24", user=user) == [ended] * sees
        assert [row["user"] for row in web.get(f"{ROOT}/waste", user=user)["users"]] == [owner] * sees
        assert web.get(f"{ROOT}/nodes/n1", user=user)["jobs"]["total"] == sees
        for path in ended, running, f"{running}/why":
            assert web.ask("GET", f"{ROOT}/jobs/{path}", user=user).status == (200 if sees else 404)


def test_a_job_shows_its_files_its_request_and_a_command_that_a_shell_can_read(cluster):
    web = Web(cluster)
    array = cluster.submit("echo $SLURM_ARRAY_TASK_ID >&2; exit $SLURM_ARRAY_TASK_ID", "--array=0-1",
                           "-e", "%x-%A-%3a-%j-%N.err", "-J", "odd%a")
    cluster.await_end(array)
    whole = web.get(f"{ROOT}/jobs/{array}?sort=-exit")
    assert [(task["label"], task["exit_code"]) for task in whole["tasks"]["jobs"]] == [
        (f"{array}_1", 1), (f"{array}_0", 0)]
    assert whole["files"] == {"input": "", "output": f"{cluster.work}/slurm-{array}_%a.out",
                              "error": f"{cluster.work}/odd%a-{array}-%3a-%j-%N.err"}
    assert cluster.read(web.get(f"{ROOT}/jobs/{array}_1")["files"]["error"]) == "1\n"
    # The last task has the array's id, by which a node's ledger names it.
    assert web.get(f"{ROOT}/jobs/{array}?attempt=0")["report"]["job"] == f"{array}_1"

    words = ["sbatch", "--parsable", "-H", "-c3", "--mem=2G", "-t90", "--comment", "", "-J", "it's  $HOME *",
             "--wrap", "echo 'a\\b'\n\techo \x1b1 é"]
    job = cluster.run(*words).strip()
    waiting = web.get(f"{ROOT}/jobs/{job}")
    assert [waiting["request"][name] for name in ("cpus", "node_mb", "limit_minutes")] == [3, 2048, 90]
    assert waiting["files"]["error"] == f"{cluster.work}/slurm-{job}.out"
    assert cluster.run("bash", "-c", f"printf '%s\\0' {waiting['command']}").split("\0")[:-1] == words
    assert "-J it's  $HOME * --wrap" in cluster.run("sacct", "-nPX", "-j", job, "-o", "SubmitLine")


@pytest.mark.root
def test_advice_for_an_array_covers_the_tasks_that_still_run(cluster):
    """The running task's peak is over, and neither the server nor another user may meter it."""
    grow = "/usr/bin/python3 -c 'import time; kept = b\"x\" * (130 << 20); time.sleep(2.5)'"
    array = cluster.submit(f"[ $SLURM_ARRAY_TASK_ID = 1 ] && exit; {grow}; touch shrunk; {BLOCK}",
                           "--array=1-2", "--mem=500M")
    web = Web(cluster)
    cluster.await_file("shrunk")

    def has_shrunk():
        done, running = web.get(f"{ROOT}/jobs/{array}")["tasks"]["jobs"]
        return done["state"] == "COMPLETED" and 0 < (running["used_bytes"] or 0) < 50 << 20
    wait_for(has_shrunk, "a sample from after the peak")
    for report in (web.get(f"{ROOT}/jobs/{array}")["report"],
                   json.loads(cluster.run("bulkhead", "report", "--json", array))):
        assert report["memory"]["peak_bytes"]["most"] >= 130 << 20
        assert report["suggested"]["memory_mb"] == 200
    assert "Suggested so far: --mem=200M" in cluster.run("bulkhead", "report", array, user="nobody")


def test_waiting_tasks_have_their_own_reasons_and_times_have_a_zone(cluster):
    begin = 4_000_000_000
    array = cluster.submit("true", "--array=1-9", f"--begin=uts{begin}")
    cluster.run("scontrol", "uhold", f"{array}_[2-4]")
    cluster.run("scontrol", "update", f"JobId={array}_[8-9]", f"Dependency=afterok:{cluster.submit('true', '-H')}")
    web = Web(cluster)
    says = {"JobHeldUser": "is held", "BeginTime": "before 2096-10-02T07:06:40Z", "Dependency": "its dependency"}
    for rows in web.get(f"{ROOT}/jobs?search={array}_")["jobs"], web.get(f"{ROOT}/jobs/{array}")["tasks"]["jobs"]:
        assert sorted(row["reason"] for row in rows) == sorted(says)
        for row in rows:
            assert says[row["reason"]] in web.get(f"{ROOT}/jobs/{row['example']}/why")["sentence"]
    late, dependent, held = cluster.run("bulkhead", "why", array, env={"TZ": "XXX-9"}).splitlines()
    assert late.startswith("4 of 9 tasks PENDING (1,5-7): ") and late.endswith("before 2096-10-02T16:06:40.")
    assert "(8-9)" in dependent and "(2-4)" in held and "is held" in held


def test_a_search_looks_into_folded_lists_and_ignores_case_in_any_alphabet(site):
    site.up(conf=ONE_NODE + "NodeName=n[2-4] CPUs=1 RealMemory=100\n")
    wide = site.start("true", "-w", "n[1,3-4]", "-J", "Étude ΟΔΟΣ")
    array = site.submit("true", "-H", "--array=10-30:2%3", "-J", "x" * 300 + "tail")
    tasks = f"{array}_[10-30:2%3]"
    web = Web(site)
    for words, found in [("N3", [wide]), ("n4 étude", [wide]), ("ÉTUDE", [wide]), ("οδος", [wide]), ("n2", []),
                         ("etude", []), (f"{array}_14", [tasks]), (f"{array}_15", []), ("tail", [tasks])]:
        assert labels(web, f"search={quote(words)}") == found, words


def test_why_tells_of_earlier_attempts_while_a_job_waits_and_after_its_end(site):
    site.up(conf=ONE_NODE + "NodeName=n2 CPUs=8 RealMemory=4000\n")
    web = Web(site)
    job = site.start("true", "-w", "n2")
    array = site.submit(BLOCK, "-w", "n2", "--array=1-2")
    wait_for(lambda: len(site.queue("-t", "R")) == 3, "the tasks to start")
    site.run("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=smoke")
    wait_for(lambda: len(site.queue("-t", "PD", "-r")) == 3, "all to be requeued")
    lost = (f"Attempt 1 of job {job} was lost to a node's failure after [0-9:]+ on n2, and the job was requeued\\. "
            "An administrator took node n2 down\\.")
    assert re.fullmatch(f"Job {job} .*\n{lost}\n", site.run("bulkhead", "why", job))
    assert re.fullmatch(lost, web.get(f"{ROOT}/jobs/{job}/why")["story"][1]["text"])
    assert site.run("bulkhead", "why", array).splitlines()[-1].startswith(
        f"Earlier, 2 of 2 tasks NODE_FAIL (1-2): Attempt 1 of job {array}_")
    site.run("scancel", job)
    site.await_end(job)
    assert re.fullmatch(f"Job {job} was cancelled .*\n{lost}\n", site.run("bulkhead", "why", job))
    assert re.fullmatch(lost, web.get(f"{ROOT}/jobs/{job}?attempt=0")["sentence"])
