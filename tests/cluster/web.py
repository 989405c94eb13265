"""`bulkhead web` for a test's cluster, on a free port of the loopback interface."""

import http.client
import json
import re
from dataclasses import dataclass

from harness import PATIENCE


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.text)


class Web:
    """The cluster ends it. It waits for stalled daemons as long as the tests do."""

    def __init__(self, cluster, *options, listen="127.0.0.1:0", user=None, env=None, under=()):
        self.cluster = cluster
        self.process = cluster.spawn(*under, "bulkhead", "web", "--listen", listen, *options,
                                     user=user,
                                     env={"BULKHEAD_RETRY_SECONDS": str(PATIENCE)} | (env or {}))
        line = self.process.stdout.readline()
        found = re.fullmatch(r"Listening on (https?://\[?(.+?)\]?:(\d+))/\n", line)
        assert found, line + self.process.communicate()[1]
        self.url, self.host, self.port = found[1], found[2], int(found[3])
        self._tokens = {}

    def token(self, user=None):
        """One of the cluster's owner, or one that the owner makes for `user`."""
        if user not in self._tokens:
            named = [f"username={user}"] if user else []
            line = self.cluster.run("scontrol", "token", "lifespan=86400", *named)
            self._tokens[user] = line.strip().removeprefix("SLURM_JWT=")
        return self._tokens[user]

    def open(self, method, path, body=None, *, user=None, token=None, headers=None):
        """Returns the response unread, as for a stream. With token="", none is sent."""
        token = self.token(user) if token is None else token
        sent = {"X-SLURM-USER-TOKEN": token} if token else {}
        if isinstance(body, (dict, list)):
            body, sent["Content-Type"] = json.dumps(body), "application/json"
        connection = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE)
        connection.request(method, path, body, {"Connection": "close"} | sent | (headers or {}))
        return connection.getresponse()

    def ask(self, method, path, body=None, **how):
        with self.open(method, path, body, **how) as response:
            return Reply(response.status, response.headers, response.read())

    def get(self, path, **how):
        """Returns the JSON of a request that must succeed."""
        reply = self.ask("GET", path, **how)
        assert reply.status == 200, f"{path}: {reply.status} {reply.text}"
        return reply.json()
