"""`cmake --install`, the archive and the Debian packages, none of them installed on this machine."""

import os
import re
import shutil
import subprocess

import pytest

from installing import output_of_a_job, run


def fields_of(packages, name):
    [package] = packages.glob(f"{name}_*.deb")
    return dict(re.findall(r"^(\S+): (.*)", run("dpkg-deb", "--field", package), re.M))


def files_of(packages, name):
    [package] = packages.glob(f"{name}_*.deb")
    listing = [line.split() for line in run("dpkg-deb", "--contents", package).splitlines()]
    assert {words[1] for words in listing} == {"root/root"}
    return {words[5][1:] for words in listing if not words[0].startswith("d")}


def test_a_job_runs_from_the_prefix(prefix, work):
    output = output_of_a_job(prefix / "bin/bulkhead", work, "command -v srun; srun echo step")
    assert output == f"{prefix}/lib/bulkhead/bin/srun\nstep\n"
    assert run(prefix / "bin/sbatch", "--version").startswith("slurm ")


def test_no_link_leaves_the_prefix(prefix):
    links = [path for path in prefix.rglob("*") if path.is_symlink()]
    assert links
    for link in links:
        assert not os.readlink(link).startswith("/")
        assert link.resolve(strict=True).is_relative_to(prefix)


def test_systemd_accepts_the_units(prefix):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    units = sorted((prefix / "lib/systemd/system").iterdir())
    assert len(units) == 5
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", *units], text=True,
                            capture_output=True)
    assert "bulkhead" not in result.stderr and result.returncode == 0, result.stderr


def test_the_archive_runs_where_it_is_unpacked_and_needs_only_glibc(packages, work):
    [archive] = packages.glob("bulkhead-*.tar.gz")
    run("tar", "-C", work, "-xpf", archive)
    top = (work / archive.name.removesuffix(".tar.gz")).rename(work / "moved elsewhere")
    assert output_of_a_job(top / "bin/bulkhead", work, "srun echo step") == "step\n"
    libraries = re.findall(r"(\S+) => (.*) \(", run("ldd", *top.glob("lib/bulkhead/bin/bulkhead*")))
    foreign = {name for name, path in libraries if not path.startswith(str(top))}
    assert foreign == {"libc.so.6", "libm.so.6"}
    loaded = output_of_a_job(top / "bin/bulkhead", work, """scontrol token >/dev/null &&
        cat /proc/$(cat "$BULKHEAD_STATE/controller.pid")/maps""")
    for library in "libjwt", "libjansson":
        assert f"{top}/lib/bulkhead/lib/bundled/{library}.so" in loaded
        assert list(top.glob(f"share/doc/bulkhead/licenses/{library}*"))


def test_only_one_package_takes_names_from_slurm(packages):
    ours = files_of(packages, "bulkhead")
    assert [path for path in ours if "bulkhead" not in path] == []
    assert {"/usr/bin/bulkhead", "/usr/lib/bulkhead/bin/sbatch",
            "/usr/lib/systemd/system/bulkhead-agent.service"} <= ours
    assert "Conflicts" not in fields_of(packages, "bulkhead")
    assert {"/usr/bin/sbatch", "/usr/share/man/man1/sbatch.1.gz",
            "/usr/share/zsh/vendor-completions/_sbatch",
            "/usr/share/bash-completion/completions/sbatch",
            } <= files_of(packages, "bulkhead-slurm-commands")
    assert "slurm-client" in fields_of(packages, "bulkhead-slurm-commands")["Conflicts"]


def test_the_web_program_comes_with_all_that_it_needs(packages):
    files = files_of(packages, "bulkhead")
    assert {"/usr/lib/bulkhead/bin/bulkhead-web", "/usr/lib/systemd/system/bulkhead-web.service",
            "/usr/share/man/man1/bulkhead-web.1.gz",
            "/usr/share/doc/bulkhead/licenses/libjs-chart.js",
            "/usr/share/bulkhead/prometheus/bulkhead-rules.yml"} <= files
    assert "libjwt" in fields_of(packages, "bulkhead")["Depends"]


def test_libraries_that_are_loaded_on_demand_are_only_suggested(packages):
    fields = fields_of(packages, "bulkhead")
    assert "libsqlite3" in fields["Depends"]
    for library in "libpq", "libmunge", "libpmix", "libnvidia-ml":
        assert library in fields["Suggests"] and library not in fields["Depends"]


@pytest.mark.parametrize("name, module", [("bulkhead-slurm-plugin", "bulkhead_spank.so"),
                                          ("libpam-bulkhead", "pam_bulkhead.so")])
def test_a_module_has_a_package_that_switches_nothing_on(build, packages, name, module):
    if not (build / "lib" / module).exists():
        pytest.skip(f"this build has no {module}")
    files = files_of(packages, name)
    assert f"/usr/lib/bulkhead/lib/{module}" in files
    assert all(path.startswith("/usr/") for path in files)
    assert "libstdc++" not in fields_of(packages, name)["Depends"]
