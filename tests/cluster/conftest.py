import os
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from cgroups import cgroup_of, memory_limit_file
from harness import ONE_NODE, Cluster, as_user
from postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(prefix="bulkhead-postgres.", dir="/var/tmp") as directory:
        server = Postgres(Path(directory))
        yield server
        server.stop()


@pytest.fixture
def site(programs, request):
    """A cluster that has not been started. With BULKHEAD_TEST_STORE=postgres, or that parameter,
    its configuration names a PostgreSQL store."""
    with tempfile.TemporaryDirectory(prefix="bulkhead-test.", dir="/var/tmp") as directory:
        os.chmod(directory, 0o755)
        cluster = Cluster(programs, Path(directory))
        if getattr(request, "param", os.environ.get("BULKHEAD_TEST_STORE")) == "postgres":
            cluster.postgres = request.getfixturevalue("postgres").new_store()
        yield cluster
        cluster.close()


@pytest.fixture
def cluster(site):
    """A running cluster of one node, n1."""
    site.up(conf=ONE_NODE)
    return site


def require(what, *command):
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        pytest.skip(f"needs {what}: {result.stderr.strip()}")


@pytest.fixture(scope="session")
def namespaces():
    require("the right to make namespaces", "unshare", "--mount", "--ipc", "true")


@pytest.fixture(scope="session")
def user_namespaces():
    prefix = as_user("nobody") if os.geteuid() == 0 else []
    require("unprivileged user namespaces", *prefix, "unshare", "-r", "--mount", "--ipc", "true")


@pytest.fixture
def memory_cgroup():
    """An empty memory cgroup below our own."""
    try:
        cgroup = Path(tempfile.mkdtemp(prefix="test.", dir=cgroup_of("self", "memory")))
    except (OSError, LookupError) as error:
        pytest.skip(f"needs to make memory cgroups: {error}")
    try:
        if not memory_limit_file(cgroup).exists():
            pytest.skip("needs a cgroup that passes the memory controller on")
        yield cgroup
    finally:
        for path, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(path)
