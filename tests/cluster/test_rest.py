"""slurmrestd's paths. Every reply is also held against the OpenAPI description."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

from harness import BLOCK, ONE_NODE, read_process_file, wait_for
from web import Web

NEW, OLD = "/slurm/v0.0.43", "/slurm/v0.0.38"
SUBMIT = f"{NEW}/job/submit"
OWNER, OTHER = "daemon", "nobody"
META_SCHEMA = Path("/usr/share/openapi-specification/schemas/v3.0/schema.json")


def strict(schema):
    """An OpenAPI schema as a JSON Schema that allows no member which it does not name."""
    result = dict(schema)
    if schema.get("nullable"):
        result["type"] = [schema["type"], "null"]
    if "items" in schema:
        result["items"] = strict(schema["items"])
    if "properties" in schema:
        result["properties"] = {name: strict(part) for name, part in schema["properties"].items()}
        result["additionalProperties"] = False
    return result


class Rest(Web):
    description = None

    def call(self, method, path, body=None, status=200, **how):
        reply = self.ask(method, path, body, **how)
        assert reply.status == status, reply.text
        Rest.description = Rest.description or self.get("/openapi/v3")
        operation = next(
            methods[method.lower()] for pattern, methods in self.description["paths"].items()
            if re.fullmatch(re.sub("{.*?}", "[^/]+", pattern), path.partition("?")[0].rstrip("/"))
            and method.lower() in methods)
        content = operation["responses"]["200" if status == 200 else "default"]["content"]
        name = content["application/json"]["schema"]["$ref"].rpartition("/")[2]
        schema = self.description["components"]["schemas"][name]
        validator = jsonschema.Draft4Validator(strict(schema) if status == 200 else schema)
        validator.validate(reply.json())
        assert bool(reply.json()["errors"]) == (status != 200)
        return reply.json()

    def job(self, script, **fields):
        return {"script": f"#!/bin/sh\n{script}\n", "environment": ["PATH=/usr/bin:/bin"],
                "current_working_directory": str(self.cluster.work)} | fields

    def submit(self, script, user=None, **fields):
        reply = self.call("POST", SUBMIT, {"job": self.job(script, **fields)}, user=user)
        assert reply["warnings"] == []
        return reply["job_id"]

    def show(self, job, version=NEW, **how):
        [record] = self.call("GET", f"{version}/job/{job}", **how)["jobs"]
        return record

    def ids(self, path, **how):
        return [job["job_id"] for job in self.call("GET", path, **how)["jobs"]]

    def error(self, method, path, body=None, status=400, **how):
        return self.call(method, path, body, status, **how)["errors"][0]


@pytest.fixture
def rest(cluster):
    return Rest(cluster)


def amount(number):
    return {"set": True, "infinite": False, "number": number}


def test_the_description_is_valid_openapi(rest):
    description = rest.get("/openapi/v3")
    jsonschema.Draft4Validator(json.loads(META_SCHEMA.read_text())).validate(description)
    assert rest.get("/openapi") == rest.get("/openapi.json") == description
    schemas = description["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(description))) <= set(schemas)
    ids = [operation["operationId"] for methods in description["paths"].values()
           for operation in methods.values()]
    assert len(set(ids)) == len(ids)
    assert {"slurm_v0043_post_job_submit", "slurmdb_v0040_get_jobs"} <= set(ids)
    request = {"job": rest.job("true", time_limit=amount(5), tasks=2, environment={"A": "b"})}
    jsonschema.Draft4Validator(description | schemas["submission"]).validate(request)
    for path, methods in description["paths"].items():
        for method in methods:
            assert rest.ask(method.upper(), re.sub("{.*?}", "1", path), token="").status == 401


def test_a_job_is_submitted_listed_and_recorded(cluster, rest):
    job = rest.submit(f'echo "$GREETING $1" $SLURM_CPUS_PER_TASK; touch begun; {BLOCK}; exit 3',
                      name="first", cpus_per_task=2, memory_per_node=amount(200), time_limit=600,
                      argv=["job.sh", "world"], environment=["PATH=/usr/bin:/bin", "GREETING=a=b"])
    cluster.await_file("begun")
    record = rest.show(job)
    assert record["job_state"] == ["RUNNING"] and record["time_limit"] == amount(600)
    [listed] = json.loads(cluster.run("squeue", "--json"))["jobs"]
    assert record == listed | {"priority": record["priority"]}
    old = rest.show(job, OLD)
    assert old["job_state"] == "RUNNING"
    assert (old["memory_per_node"], old["memory_per_cpu"]) == (200, None)
    assert old["job_resources"]["allocated_cpus"] == 2
    assert rest.ids(f"{NEW}/jobs/") == rest.ids(f"{OLD}/jobs") == [job]
    assert rest.ids(f"{NEW}/jobs?job_name=other") == []

    cluster.release()
    assert cluster.await_end(job) == "FAILED"
    assert cluster.output(job) == "a=b world 2\n"
    assert rest.show(job)["exit_code"]["return_code"] == amount(3)
    assert rest.show(job, OLD)["exit_code"] == 3 << 8
    [record] = rest.call("GET", f"/slurmdb/v0.0.43/job/{job}")["jobs"]
    assert record["state"]["current"] == ["FAILED"]
    assert record["steps"][0]["step"]["name"] == "batch"
    assert rest.ids("/slurmdb/v0.0.43/jobs?start_time=1000&state=FAILED&skip_steps=true") == [job]
    assert rest.ids("/slurmdb/v0.0.43/jobs?start_time=1000&end_time=2000") == []
    assert rest.call("DELETE", f"{NEW}/job/{job}")["warnings"]


def test_every_version_takes_a_job_in_the_old_form(cluster, rest):
    job = rest.job("", hold=True, nodes=[1, 1], environment={"number": 5})
    request = {"script": job.pop("script"), "job": job}
    for version in 37, 38, 40, 41, 42, 43, 44:
        reply = rest.call("POST", f"/slurm/v0.0.{version}/job/submit", request)
        assert reply["step_id"] == ("BATCH" if version < 39 else "batch")
        variables = cluster.run("sacct", "-n", "--env-vars", "-j", reply["job_id"])
        assert variables.split() == ["number=5"]
        rest.call("DELETE", f"/slurm/v0.0.{version}/job/{reply['job_id']}")
    assert cluster.queue() == []
    unknown = rest.ask("GET", "/slurm/v0.0.39/ping")
    assert unknown.status == 404 and "v0.0.38, v0.0.40" in unknown.text


def test_a_job_takes_nothing_from_the_web_server(cluster):
    (cluster.work / "hosts").write_text("secret\n")
    rest = Rest(cluster, under=["sh", "-c", 'umask 077; ulimit -Sn 77; cd /; exec "$@"', "-"],
                env={"LEAK": "1", "SBATCH_PARTITION": "none", "SLURM_LEAK": "1",
                     "SLURM_HOSTFILE": str(cluster.work / "hosts")})
    job = rest.submit("umask; ulimit -n; ulimit -s; pwd; echo $SLURM_SUBMIT_DIR $LEAK $SLURM_LEAK",
                      rlimits={"stack": amount(4 << 20)})
    assert cluster.await_end(job) == "COMPLETED"
    mask, files, *others = cluster.output(job).split()
    assert (mask, others) == ("0022", ["4096", str(cluster.work), str(cluster.work)])
    assert files != "77"
    for field in "required_nodes", "nodelist", "excluded_nodes":
        body = {"job": rest.job("", **{field: str(cluster.work / "hosts")})}
        assert "not of a file" in rest.error("POST", SUBMIT, body)["error"]


def test_a_bad_submission_says_why_and_makes_no_job(cluster, rest):
    for fields, words in [
        ({"script": None}, "script not specified"),
        ({"script": "echo"}, "interpreter"),
        ({"time_limit": "soon"}, "time_limit: Invalid --time"),
        ({"tasks": [1, 2]}, "tasks: expected one value"),
        ({"memory_per_node": 1, "memory_per_cpu": 1}, "mutually exclusive"),
        ({"name": "a\0b"}, "name: a NUL"),
        ({"hold": "perhaps"}, "hold: expected true or false"),
        ({"environment": ["PATH"]}, "NAME=VALUE"),
        ({"current_working_directory": "here"}, "absolute"),
        ({"container": "/image"}, "not supported"),
        ({"crontab": {"minute": "1"}}, "crontab is not supported"),
        ({"flags": ["TEST_NOW_ONLY"]}, "TEST_NOW_ONLY"),
        ({"user_id": "someone"}, "the token's user"),
        ({"clusters": "elsewhere"}, "this one is test"),
    ]:
        assert words in rest.error("POST", SUBMIT, {"job": rest.job("") | fields})["error"]
    for body, words in [
        (b"", "not JSON"), (b'{"job', "not JSON"), (b'{"job": "\xff"}', "not JSON"),
        (b"[]", "object"), (b"[" * 100_000, "levels"),
    ]:
        assert words in rest.error("POST", SUBMIT, body)["error"]
    assert "too few nodes" in rest.error("POST", SUBMIT, {"jobs": [rest.job("")] * 3})["description"]
    refused = rest.error("POST", f"{OLD}/job/submit", {"job": rest.job("", partition="none")})
    assert (refused["error"], refused["error_code"]) == ("Invalid partition name specified", 2000)
    refused = rest.error("POST", f"{OLD}/job/submit", {"job": rest.job("", colour="red")})
    assert "Unknown key" in refused["error"]
    assert cluster.records("JobID", "-S", "2000-01-01") == []

    job = rest.job("#SBATCH -J named", hold=True, time_limt=5, site_factor=3, no_kill=True)
    warnings = json.dumps(rest.call("POST", SUBMIT, {"job": job})["warnings"])
    for words in "#SBATCH", "did you mean", "site_factor", "--no-kill":
        assert words in warnings


def test_jobs_are_changed_signalled_and_cancelled(cluster, rest):
    job = rest.submit(f"trap 'touch heard' USR1; touch begun; {BLOCK}", hold=True, comment="old")
    path = f"{NEW}/job/{job}"
    rest.call("POST", path, {"name": "new", "comment": "", "time_limit": amount(700),
                             "cpus_per_task": 2, "requeue": False})
    record = rest.show(job)
    assert (record["name"], record["comment"], record["requeue"]) == ("new", "", False)
    assert (record["time_limit"], record["cpus"]) == (amount(700), amount(2))
    assert "cannot be changed" in rest.error("POST", path, {"array": "1-2"})["error"]
    rest.call("POST", path, {"hold": False})
    cluster.await_file("begun")
    for query in "signal=NONE", "signal=", "singal=USR1", "flags=OOM":
        rest.error("DELETE", f"{path}?{query}")
    rest.call("DELETE", f"{path}?signal=SIGUSR1&flags=BATCH_JOB")
    cluster.await_file("heard")
    rest.call("DELETE", path)
    assert cluster.await_end(job) == "CANCELLED"
    rest.error("POST", path, {"name": "late"}, 409)
    for method, body in ("GET", None), ("DELETE", None), ("POST", {"name": "x"}):
        assert rest.error(method, f"{NEW}/job/999", body, 404)["error_number"] == 2017
        rest.error(method, f"{NEW}/job/x", body)

    array, other = rest.submit("", hold=True, array="1-3"), rest.submit("", hold=True, name="other")
    rest.call("DELETE", f"{NEW}/job/{array}_2")
    for selection in {}, {"jobs": []}, {"job_name": ""}, {"job_nmae": "other", "partition": "main"}:
        rest.error("DELETE", f"{NEW}/jobs", selection)
    assert sorted(cluster.queue("-r")) == [f"{array}_1", f"{array}_3", str(other)]
    rest.call("DELETE", f"{NEW}/jobs", {"job_name": "other", "job_state": ["PENDING"]})
    [status] = rest.call("DELETE", f"{NEW}/jobs", {"jobs": [f"{array}_1", "999"]})["status"]
    assert (status["job_id"], status["error"]["code"]) == (amount(999), 2017)
    assert cluster.queue("-r") == [f"{array}_3"]


def test_a_hold_comes_before_edits_that_would_start_the_job(cluster, rest):
    job = rest.submit("", begin_time="now+2days")
    rest.call("POST", f"{NEW}/job/{job}", {"hold": True, "begin_time": "now"})
    record = rest.show(job)
    assert record["job_state"] == ["PENDING"] and record["state_reason"].startswith("JobHeld")


def test_the_edits_of_an_array_are_not_all_held_at_once(cluster, rest):
    def peak():
        status = read_process_file(rest.process.pid, "status")
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) << 10

    # Each task of such an array has a record.
    first = cluster.submit("true", "--hold", "--array=1-150")
    array = cluster.submit("true", "--array=1-150", f"--dependency=aftercorr:{first}")
    path = f"{NEW}/job/{array}"
    rest.call("POST", path, {"comment": "for all"})
    rest.call("POST", f"{path}_[1-3]", {"cpus_per_task": 2})
    listed = cluster.run("squeue", "-hr", "-j", array, "-o", "%k %c").splitlines()
    assert sorted(listed) == ["for all 1"] * 147 + ["for all 2"] * 3
    before = peak()
    for also in {}, {"cpus_per_task": 2}:
        errors = rest.call("POST", path, {"comment": "x" * 500_000} | also, 400)["errors"]
        assert len(errors) <= 100
    assert peak() - before < 40 << 20


def test_nodes_partitions_and_the_controller_are_shown(site):
    site.up(conf=ONE_NODE + "Licenses=tool:2\nPartitionName=brief Nodes=ALL MaxTime=30\n")
    site.run("scontrol", "create", "reservation", "reservationname=later", "start=now+2days",
             "duration=60", "nodes=n1", "users=root")
    rest = Rest(site)

    def one(path):
        return rest.call("GET", path)[path.split("/")[3].rstrip("s") + "s"][0]

    assert one(f"{NEW}/ping")["pinged"] == one(f"{OLD}/ping")["ping"] == "UP"
    assert rest.call("GET", f"{NEW}/diag")["statistics"]["jobs_submitted"] == 0
    assert rest.call("GET", f"{OLD}/diag")["statistics"]["req_time"] > 0
    assert one(f"{NEW}/licenses")["Total"] == 2
    assert one(f"{NEW}/reservations")["name"] == one(f"{OLD}/reservation/later")["name"] == "later"
    assert rest.call("GET", f"{NEW}/partitions")["partitions"] == json.loads(
        site.run("scontrol", "--json", "show", "partitions"))["partitions"]
    assert one(f"{NEW}/partition/brief")["maximums"]["time"] == amount(30)
    main = one(f"{OLD}/partition/main")
    assert (main["flags"], main["max_time_limit"], main["total_cpus"]) == (["default"], -1, 8)

    assert "reason" in rest.error("POST", f"{NEW}/node/n1", {"state": ["DRAIN"]})["error"]
    rest.call("POST", f"{NEW}/node/n1", {"state": ["DRAIN"], "reason": "a new disk"})
    node = one(f"{NEW}/nodes")
    assert (node["state"][:2], node["reason"], node["cpus"]) == (["IDLE", "DRAIN"], "a new disk", 8)
    node = one(f"{OLD}/node/n1")
    assert (node["state"], node["state_flags"][0], node["idle_cpus"]) == ("idle", "DRAIN", 8)
    assert rest.error("GET", f"{NEW}/node/n2", status=404)["error_number"] == 2018
    assert rest.call("GET", f"{OLD}/partition/none", status=404)["partitions"] == []
    assert "colour" in rest.call("GET", f"{NEW}/nodes?colour=red")["warnings"][0]["description"]


def test_any_text_comes_back_as_valid_json(cluster, rest):
    comment = b'"<b>\\\x1b[2J\x7f\xff'.decode(errors="surrogateescape")
    job = cluster.submit("true", "--hold", "--comment", comment)
    for version in NEW, OLD:
        assert rest.show(job, version)["comment"] == '"<b>\\\x1b[2J\x7f\ufffd'


def test_a_listing_of_several_pages_is_whole(rest):
    # A page holds about a megabyte.
    jobs = [rest.submit("", hold=True, argv=["job.sh", "x" * 100_000]) for _ in range(25)]
    assert rest.ids(f"{NEW}/jobs") == rest.ids("/slurmdb/v0.0.43/jobs?start_time=1000") == jobs


@pytest.mark.root
def test_each_user_has_the_rights_of_the_commands(site):
    site.up(conf=ONE_NODE + "PrivateData=jobs\n")
    # The server's own user has every right, and lends none.
    rest = Rest(site)
    ran = rest.submit("id -un", user=OWNER)
    assert site.await_end(ran) == "COMPLETED" and site.output(ran) == f"{OWNER}\n"
    held = rest.submit("", user=OWNER, hold=True)
    for path in f"{NEW}/jobs", "/slurmdb/v0.0.43/jobs?start_time=1000":
        assert sorted(rest.ids(path, user=OWNER)) == sorted(rest.ids(path)) == [ran, held]
        assert rest.ids(path, user=OTHER) == []
    for path in f"{NEW}/job/{held}", f"{OLD}/job/{ran}", f"/slurmdb/v0.0.43/job/{ran}":
        rest.error("GET", path, status=404, user=OTHER)
    rest.error("DELETE", f"{NEW}/job/{held}", status=403, user=OTHER)
    rest.error("POST", f"{NEW}/job/{held}", {"hold": False}, 403, user=OTHER)
    rest.error("POST", f"{NEW}/node/n1", {"state": ["DRAIN"], "reason": "x"}, 403, user=OTHER)
    rest.error("POST", SUBMIT, {"job": rest.job("", priority=9)}, 403, user=OTHER)
    rest.call("DELETE", f"{NEW}/jobs", {"partition": "main"}, user=OTHER)
    assert site.queue() == [str(held)]

    as_owner = {"X-SLURM-USER-NAME": OWNER}
    rest.error("GET", f"{NEW}/jobs", status=401, user=OTHER, headers=as_owner)
    for user in OWNER, None:
        reply = rest.call("GET", f"{NEW}/ping", user=user, headers=as_owner)
        assert reply["meta"]["client"]["user"] == OWNER


@pytest.mark.root
def test_the_server_needs_no_privilege(cluster):
    rest = Rest(cluster, user=OTHER)
    assert rest.show(rest.submit("", user=OWNER, hold=True))["user_name"] == OWNER


def test_an_outage_is_a_503_and_passes(cluster):
    web = Web(cluster, env={"BULKHEAD_RETRY_SECONDS": "0"})
    web.token()
    for daemon in "controller", "agent-n1":
        cluster.kill_daemons(daemon)
        reply = web.ask("GET", f"{NEW}/ping")
        assert reply.status == 503 and reply.headers["Retry-After"]
        cluster.up()
        wait_for(lambda: web.ask("GET", f"{NEW}/ping").status == 200, "the cluster to answer")


def test_a_kept_connection_to_the_agent_keeps_no_token_and_outlasts_a_restart(cluster):
    web = Web(cluster, env={"BULKHEAD_RETRY_SECONDS": "0"})
    assert web.ask("GET", f"{NEW}/ping").status == 200
    for token in "", "forged":
        assert web.ask("GET", f"{NEW}/ping", token=token).status == 401
    cluster.kill_daemons("agent-n1")
    cluster.up()
    cluster.run("squeue")
    assert web.ask("GET", f"{NEW}/ping").status == 200
