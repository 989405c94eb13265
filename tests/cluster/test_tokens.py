"""Tokens: who gets one, which are accepted, and where the key is kept."""

import base64
import hmac
import itertools
import json
import os
import pwd
import socket
import time

import pytest

from harness import ONE_NODE, PATIENCE, read_process_file, wait_for
from hosts import network  # noqa: F401
from twin_site import twins  # noqa: F401
from web import Web

ME = pwd.getpwuid(os.geteuid()).pw_name
OWNER, OTHER = "daemon", "nobody"
# A site's key is bytes, and not text.
SITE_KEY = b"\0\xff" + b"k" * 30 + b"\n"
API = "/slurm/v0.0.43"


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def sign(claims, key=SITE_KEY, header=None, digest="sha256"):
    header = {"alg": "HS256", "typ": "JWT"} if header is None else header
    text = ".".join(encode(json.dumps(part).encode()) for part in (header, claims))
    return f"{text}.{encode(hmac.digest(key, text.encode(), digest))}"


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def is_signed_with(token, key):
    text, signature = token.rsplit(".", 1)
    return signature == encode(hmac.digest(key, text.encode(), "sha256"))


def new_token(cluster, *words, **how):
    line = cluster.run("scontrol", "token", *words, **how)
    assert line.startswith("SLURM_JWT=") and line.count("\n") == 1
    return line.strip().removeprefix("SLURM_JWT=")


def lifespan(cluster, *words, **how):
    claims = claims_of(new_token(cluster, *words, **how))
    return claims["exp"] - claims["iat"]


def try_token(web, token, **how):
    return web.ask("GET", f"{API}/ping", token=token, **how)


def up_with_site_key(site, more=""):
    path = site.directory / "site.key"
    path.write_bytes(SITE_KEY)
    path.chmod(0o600)
    site.up(conf=ONE_NODE + f"AuthAltTypes=auth/jwt\nAuthAltParameters=jwt_key=site.key{more}\n")
    return path


def test_a_token_has_slurms_claims_and_costs_nothing_before_the_first(cluster):
    controller = cluster.daemon_pid("controller")
    key = cluster.state / "store/jwt_hs256.key"
    assert "libjwt" not in read_process_file(controller, "maps") and not key.exists()
    token = new_token(cluster)
    claims = claims_of(token)
    assert claims == {"sun": ME, "iat": claims["iat"], "exp": claims["iat"] + 1800}
    assert key.stat().st_mode & 0o777 == 0o600 and is_signed_with(token, key.read_bytes())
    assert lifespan(cluster, "LifeSpan=70") == 70
    assert lifespan(cluster, "lifespan=infinite") == 2**31 - 1
    for word, said in [("life=4", "Invalid option: `life=4`"), ("username=", "Invalid option"),
                       ("lifespan=abc", "expected a number"), ("lifespan=0", "from 1 to"),
                       ("lifespan=-5", "from 1 to"), (f"lifespan={2**63 - 1}", "from 1 to"),
                       ("username=no-such-user", "Invalid user id")]:
        assert said in cluster.refusal("scontrol", "token", word)


def test_only_sound_tokens_pass_and_none_is_logged(site):
    up_with_site_key(site)
    web = Web(site)
    later = int(time.time()) + 86400
    claims = {"sun": ME, "exp": later}
    good = [sign(claims), sign({"username": ME, "exp": later + 0.5, "nbf": 5.5}), new_token(site)]
    assert is_signed_with(good[-1], SITE_KEY)
    assert [try_token(web, token).status for token in good] == [200] * 3

    header, _, signature = good[0].split(".")
    unsigned = sign(claims, header={"alg": "none"})
    bad = {
        "x": "not a signed",
        unsigned.rsplit(".", 1)[0] + ".": "not a signed",
        unsigned: "not signed with",
        "a.b.c": "not signed with",
        sign(claims, header={}): "not signed with",
        sign(claims, header={"alg": 5}): "not signed with",
        sign(claims, header={"alg": "RS256"}): "not signed with",
        sign(claims, header={"alg": "ES256"}): "not signed with",
        sign(claims, header={"alg": "HS512"}, digest="sha512"): "must be HS256",
        sign(claims, key=SITE_KEY.strip()): "not signed with",
        sign(claims, key=b""): "not signed with",
        good[0][:-4]: "not signed with",
        f"{header}.{sign(claims | {'exp': later + 1}).split('.')[1]}.{signature}": "not signed with",
        sign({"sun": ME}): "no expiry",
        sign(claims | {"exp": 1000}): "expired",
        sign(claims | {"exp": str(later)}): "expired",
        sign(claims | {"nbf": later}): "not valid yet",
        sign({"exp": later}): "names no user",
        sign(claims | {"sun": 0}): "names no user",
        sign([ME]): "no expiry",
        sign(claims | {"sun": ""}): "unknown",
        sign(claims | {"sun": "no-such-user"}): "unknown",
        sign(claims | {"sun": f"{ME}\0x"}): "not signed with",
    }
    for token, said in bad.items():
        reply = try_token(web, token)
        assert reply.status == 401 and said in reply.text, (token, reply.text)
    assert try_token(web, sign(claims | {"padding": "x" * 8192})).status in (400, 401, 413, 431)

    web.process.terminate()
    logs = "".join(web.process.communicate()) + "".join(
        log.read_text() for log in site.state.glob("*.log"))
    assert "eyJ" not in logs and signature not in logs


@pytest.mark.parametrize("site", ["sqlite", "postgres"], indirect=True)
def test_tokens_outlive_a_restart_until_the_key_is_deleted(site, request):
    site.up(conf=ONE_NODE)
    web = Web(site)
    token = web.token()
    site.kill_daemons("controller")
    site.up()
    assert try_token(web, token).status == 200
    if site.postgres:
        assert not list(site.state.rglob("*.key"))
        request.getfixturevalue("postgres").query("DELETE FROM token_key", site.postgres)
    else:
        (site.state / "store/jwt_hs256.key").unlink()
    site.run("scontrol", "reconfigure")
    assert try_token(web, token).status == 401
    assert try_token(web, new_token(site)).status == 200


@pytest.mark.parametrize("twins", ["shared"], indirect=True)
def test_a_backup_signs_with_the_leaders_key(twins):
    login = twins.start()
    leader = twins.await_leader()
    before = new_token(login)
    leader.stop("controller")
    after = new_token(login)
    key = leader.run("cat", twins.store_disk / "bulkhead/jwt_hs256.key").encode()
    assert is_signed_with(before, key) and is_signed_with(after, key)


def test_an_unfit_key_refuses_all_tokens_and_says_why(site):
    key = up_with_site_key(site)
    web = Web(site)
    token = sign({"sun": ME, "exp": int(time.time()) + 86400})
    key.chmod(0o644)
    assert "chmod 600" in site.refusal("scontrol", "token")
    reply = try_token(web, token)
    assert reply.status == 401 and "site.key" not in reply.text
    key.chmod(0o600)
    key.write_bytes(b"short")
    assert "must hold 32 to" in site.refusal("scontrol", "token")
    key.write_bytes(SITE_KEY)
    assert try_token(web, token).status == 200


def test_slurms_usual_key_is_used_and_other_parameters_are_reported(site):
    key = site.directory / "jwt_hs256.key"
    key.write_bytes(SITE_KEY)
    key.chmod(0o600)
    conf = ONE_NODE + f"AuthAltTypes=auth/jwt\nStateSaveLocation={site.directory}\n"
    site.up(conf=conf)
    assert is_signed_with(new_token(site), SITE_KEY)
    checked = site.attempt("bulkhead", "check", site.configure(conf + "AuthAltParameters=jwks=/k\n"))
    assert "only HS256 tokens" in checked.stdout + checked.stderr


def test_a_token_that_has_passed_is_refused_once_it_expires(site):
    up_with_site_key(site)
    web = Web(site)
    lifespans = itertools.count(2)  # longer with each try, for a slow machine

    def short_lived():
        expiry = int(time.time()) + next(lifespans)
        token = sign({"sun": ME, "exp": expiry})
        return try_token(web, token).status == 200 and (token, expiry)

    token, expiry = wait_for(short_lived, "a token to be accepted in time")
    wait_for(lambda: time.time() > expiry + 0.1, "its expiry")
    assert try_token(web, token).status == 401


@pytest.mark.root
def test_a_request_is_the_tokens_users_whoever_runs_the_server(cluster):
    job = {"script": "#!/bin/sh\nid -un; id -g", "environment": ["PATH=/usr/bin:/bin"],
           "current_working_directory": str(cluster.work)}
    roots = cluster.submit("true", "--hold")
    for server in (None, OTHER):
        web = Web(cluster, user=server)
        made = web.ask("POST", f"{API}/job/submit", {"job": job}, user=OWNER).json()["job_id"]
        assert cluster.await_end(made) == "COMPLETED"
        assert cluster.output(made).split() == [OWNER, str(pwd.getpwnam(OWNER).pw_gid)]
        assert web.ask("DELETE", f"{API}/job/{roots}", user=OWNER).status == 403
        assert try_token(web, web.token(OWNER), headers={"X-SLURM-USER-NAME": ME}).status == 401
    assert cluster.queue() == [roots]


@pytest.mark.root
def test_the_sites_rules_bind_all_but_root_and_slurms_user(site):
    up_with_site_key(site, f",max_token_lifespan=600\nSlurmUser={OWNER}")
    assert lifespan(site, user=OTHER) == lifespan(site, f"username={OTHER}", user=OTHER) == 600
    assert "max_token_lifespan" in site.refusal("scontrol", "token", "lifespan=601", user=OTHER)
    assert "Invalid user id" in site.refusal("scontrol", "token", "username=root", user=OTHER)
    assert lifespan(site, f"username={OTHER}", "lifespan=601", user=OWNER) == 601

    site.configure(ONE_NODE + "AuthAltParameters=disable_token_creation\n")
    site.run("scontrol", "reconfigure")
    assert "disable_token_creation" in site.refusal("scontrol", "token", user=OTHER)
    assert claims_of(new_token(site, f"username={OTHER}"))["sun"] == OTHER


@pytest.mark.root
def test_a_rootless_cluster_accepts_only_its_owners_tokens(site):
    site.give_up_root()
    site.up(conf=ONE_NODE)
    web = Web(site)
    assert try_token(web, web.token()).status == 200
    assert "serves only user" in site.refusal("scontrol", "token", "username=root")
    key = (site.state / "store/jwt_hs256.key").read_bytes()
    reply = try_token(web, sign({"sun": "root", "exp": int(time.time()) + 86400}, key))
    assert reply.status == 401 and "serves only user" in reply.text


def field(number, payload):
    """A length-delimited field of Protocol Buffers, of under 16 kB."""
    return bytes([number << 3 | 2, len(payload) & 0x7F | 0x80, len(payload) >> 7]) + payload


def test_the_controller_refuses_what_the_web_server_would_never_send(cluster):
    def ask(request, token):
        message = b"\x08\x01" + field(2, field(1, request) + field(2, token.encode()))
        with socket.socket(socket.AF_UNIX) as agent:
            agent.settimeout(PATIENCE)
            agent.connect(str(cluster.state / "agent.sock"))
            agent.sendall(len(message).to_bytes(4, "big") + message)
            with agent.makefile("rb") as reply:
                return reply.read(int.from_bytes(reply.read(4), "big"))

    allocation, step, listing = field(1, field(2, b"\x08\x01")), field(9, b""), field(2, b"")
    for request in (allocation, step):
        assert b"only batch jobs" in ask(request, new_token(cluster))
    assert b"longer than 8192 bytes" in ask(listing, "a.b." + "c" * 8192)


@pytest.mark.root
def test_acting_for_another_user_ends_with_the_token_that_asked(cluster):
    web = Web(cluster)

    def open_in_time():
        stream = web.open("GET", "/bulkhead/v1/events", token=new_token(cluster, "lifespan=3"),
                          headers={"X-SLURM-USER-NAME": OTHER})
        return stream.status == 200 and stream

    stream = wait_for(open_in_time, "a stream to open in time")
    wait_for(lambda: b"The token has expired" in stream.readline(), "the stream to end")
