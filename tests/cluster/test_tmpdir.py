"""The job's TMPDIR on several nodes, in containers, and in the hands of its user."""

import os
from pathlib import Path

import pytest

from harness import BLOCK, ONE_NODE, TWO_LOCAL_NODES, wait_for


def script(site, name, text):
    path = site.work / name
    path.write_text(f"#!/bin/sh\ncd {site.work}\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("rootless", [False, True])
def test_it_has_one_name_on_all_nodes(site, rootless):
    if rootless:
        site.give_up_root()
    site.up(conf=TWO_LOCAL_NODES)
    staged = "echo data >in; sbcast -f in $TMPDIR/in; srun sh -c 'cat $TMPDIR/in'; flock $TMPDIR echo $TMPDIR"
    *found, path = site.complete(staged, "-N2").split()
    assert found == ["data", "data"] and not os.path.exists(path)


def test_the_last_node_to_finish_removes_it(site):
    hold = f'[ $SLURMD_NODENAME = n2 ] || exit 0; touch held; {BLOCK}; ls "$(cat name)" >seen'
    site.up(conf=TWO_LOCAL_NODES + f"Prolog={script(site, 'prolog', hold)}\n")
    job = site.submit("until [ -e held ]; do sleep 0.05; done; touch $TMPDIR/kept; echo $TMPDIR >name", "-N2")
    site.await_file("name")
    wait_for(lambda: list(site.processes().values()).count("bulkhead-keeper") == 1, "the first node to be done")
    site.release()
    assert site.await_end(job) == "COMPLETED"
    assert site.read("seen") == "kept\n" and not os.path.exists(site.read("name").strip())


def test_a_container_is_told_to_show_it(cluster):
    mine = "type=bind,source=/opt,destination=/opt"
    show = 'echo "$APPTAINER_MOUNT" | sed "s,$TMPDIR,TMP,g"'
    (cluster.work / "show").write_text(f"#!/bin/sh\n{show}\n")
    children = "sbatch -QW -o child show; TMPDIR=$PWD sbatch -QW -o other show"
    output = cluster.complete(f"sh show; srun sh show; {children}", env={"APPTAINER_MOUNT": mine})
    both = f"{mine}\ntype=bind,source=TMP,destination=TMP\n"
    assert (output, cluster.read("child"), cluster.read("other")) == (both * 2, both, f"{mine}\n")


@pytest.mark.root
def test_a_link_in_its_place_is_not_mounted_as_tmp(namespaces, site):
    secret = site.directory / "closed/inner"
    secret.mkdir(parents=True)
    (secret / "secret").touch()
    secret.parent.chmod(0o700)
    swap = (f"for made in /tmp/job$SLURM_JOB_ID.* /var/tmp/job$SLURM_JOB_ID.*; do\n"
            f"  [ $made -nt before -a \"$(stat -c %U $made)\" = games ] && rmdir $made && ln -s {secret} $made\n"
            "done; true")
    (site.work / "before").touch()
    site.up(conf=ONE_NODE + f"PrivateTmp=yes\nProlog={script(site, 'prolog', swap)}\n")
    job = site.submit("ls /tmp/secret", user="games")
    assert site.await_end(job) == "FAILED"
    assert "A guarantee was lost" in site.field(job, "Warnings") and (secret / "secret").exists()


@pytest.mark.root
def test_a_state_directory_in_tmp_stays_visible_under_private_tmp(namespaces, site):
    site.use_private_mounts("mount -t tmpfs none /tmp")
    site.state = Path("/tmp/below/state")
    site.environment["BULKHEAD_STATE"] = str(site.state)
    site.up(conf=ONE_NODE + "PrivateTmp=yes\n")
    assert site.complete("srun touch /tmp/own; ls /tmp; echo $TMPDIR") == "below\nown\n/tmp\n"
    assert site.run("ls", "/tmp") == "below\n"
