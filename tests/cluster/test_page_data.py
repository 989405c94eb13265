"""The routes under /bulkhead/v1/ that the page reads, and its files."""

import pytest
from harness import ONE_NODE, wait_for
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
