import incidents
import pytest

from guest import new_cluster


@pytest.fixture(scope="module")
def node():
    with new_cluster() as cluster, pytest.MonkeyPatch.context() as patch:
        # Both waits end early here, and a guest's clock runs on while it waits for a core.
        patch.setattr(incidents, "HOLD", 120)
        patch.setattr(incidents, "SETTLE", 120)
        incidents.start_bulkhead(cluster)
        yield cluster


def test_dead_cgroups_do_not_pile_up(node):
    seen = incidents.dead_cgroups(node, settled=7)
    assert seen["state"] == "COMPLETED"
    assert seen["dead_cgroups"] < 8


@pytest.mark.parametrize("replay", [incidents.thrash, incidents.swap_thrash])
def test_the_guard_ends_a_thrashing_job(node, replay):
    seen = replay(node)
    print(seen)
    assert seen["state"] == "OUT_OF_MEMORY"
    assert "thrashing" in seen["last_line"] and "--mem=256M" in seen["last_line"]


def test_a_job_that_thrashes_a_full_node_is_told_of_the_reserve(node):
    seen = incidents.full_node_thrash(node)
    print(seen)
    assert seen["state"] == "OUT_OF_MEMORY"
    assert "thrashing" in seen["last_line"] and "reserve" in seen["last_line"]


def test_a_job_that_asks_for_everything_is_stopped_before_the_node_runs_out(node):
    seen = incidents.full_node_hog(node)
    assert (seen["state"], seen["node_ran_out"]) == ("OUT_OF_MEMORY", False)
    assert "reserve" in seen["last_line"]
    [*_, [cause, limit, asked]] = node.records("Cause,MemoryLimit,ReqMem", "-Xa", "--units=M")
    assert cause == "node_reserve" and float(limit[:-1]) < 0.75 * float(asked[:-1])


def test_shared_memory_goes_with_its_job(node):
    seen = incidents.leftovers(node)
    assert (seen["state"], seen["objects_left"], seen["next_job"]) == ("COMPLETED", 0, "COMPLETED")
