"""What we ship, in a Debian that has nothing else."""

import shutil

import pytest

from installing import SOURCE, run
from roots import INSTALL, clean_root, copy_of

pytestmark = pytest.mark.root

JOB = "bulkhead up -- sbatch --quiet --wait --output=out --wrap 'srun id -un' >/dev/null; cat out"


@pytest.fixture
def root():
    with copy_of(clean_root()) as root:
        yield root


def test_the_archive_runs_a_job_without_root_or_libraries(root, packages):
    [archive] = packages.glob("*.tar.gz")
    assert not list(root.path.glob("usr/lib/*/libspdlog*"))
    shutil.copy(archive, root.path / "tmp")
    assert root.as_alice(f"tar xf /tmp/{archive.name}; PATH=$(echo ~/bulkhead-*/bin):$PATH\n"
                         f"{JOB}") == "alice\n"


def test_the_packages_install_run_a_job_and_leave(root, packages):
    root.run(f"apt-get -qq update; {INSTALL} /mnt/bulkhead_*.deb", {packages: "/mnt"})
    assert root.as_alice(f"command -v sbatch || {{ {JOB}; }}") == "alice\n"

    root.run(f"{INSTALL} /mnt/*.deb; dpkg --verify bulkhead", {packages: "/mnt"})
    assert root.as_alice("bulkhead up >/dev/null; srun id -un; bulkhead down") == "alice\n"
    root.run("bulkhead up; srun true; bulkhead down")

    assert "stays in /var/lib/bulkhead" in root.run("apt-get -qy purge bulkhead '*bulkhead*'")
    assert root.run("find /usr /etc -name '*bulkhead*' -o -name sbatch") == ""
    assert (root.path / "var/lib/bulkhead/store/bulkhead.db").exists()


def test_a_build_from_a_git_url_installs_and_runs_a_job(root, work):
    run("git", "clone", "--quiet", "--bare", SOURCE, work / "bulkhead.git")
    mounts = {work: "/mnt"}
    # With the checkout's path and scripts/test's options, the compiler's cache has the answers.
    ccache = shutil.which("ccache")
    if ccache:
        mounts[run(ccache, "--get-config", "cache_dir").strip()] = "/root/.cache/ccache"
    root.run(f"""apt-get -qq update; {INSTALL} git {'ccache' if ccache else ''}
        git clone --quiet file:///mnt/bulkhead.git '{SOURCE}'
        cd '{SOURCE}'
        scripts/install-packages build
        cmake -S . -B build -G Ninja -DBULKHEAD_WERROR=ON
        scripts/package /mnt/packages""", mounts)
    with copy_of(clean_root()) as other:
        other.run(f"apt-get -qq update; {INSTALL} /mnt/packages/*.deb", {work: "/mnt"})
        assert other.as_alice(JOB) == "alice\n"
