import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from installing import BUILD, SOURCE, run

# Those tests take minutes, and need root and a package source. scripts/test-install runs them.
collect_ignore = [] if "BULKHEAD_INSTALL" in os.environ else ["system"]


def public_place(public_directory, name):
    path = Path(tempfile.mkdtemp(prefix=name, dir=public_directory))
    path.chmod(0o755)
    return path


@pytest.fixture(scope="session")
def build():
    if not (BUILD / "cmake_install.cmake").exists():
        pytest.skip(f"needs the build directory, and {BUILD} is none")
    return BUILD


@pytest.fixture(scope="session")
def prefix(build, public_directory):
    """Where `cmake --install` has put everything."""
    path = public_place(public_directory, "a prefix")
    run("cmake", "--install", build, "--prefix", path, umask=0o022)
    return path


@pytest.fixture(scope="session")
def packages(build, public_directory):
    """What scripts/package writes."""
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs dpkg-dev")
    path = public_place(public_directory, "packages")
    subprocess.run([SOURCE / "scripts/package", "--build", build, path], check=True,
                   env=os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "none"})
    return path


@pytest.fixture
def work(public_directory):
    """A directory that an ordinary user can write to."""
    path = public_place(public_directory, "work")
    path.chmod(0o777)
    return path
