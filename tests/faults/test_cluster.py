from tests.faults.nats import nats_cluster
from tests.faults.struck_job import struck_job


def test_a_job_survives_the_death_of_the_coordinators_node(fleet, tmp_path):
    with nats_cluster(tmp_path / "nats") as cluster:
        cluster.bring_up(fleet, ["a", "b", "c"])
        url = fleet.log("coordinator").rpartition("connected to ")[2].split()[0]
        node = next(node for node in cluster.nodes if node.url == url)
        rounds = struck_job(fleet, node.kill)
    assert {each.outcome for each in rounds} == {"counted"}
    assert "PASSWORD" not in fleet.log("coordinator") + fleet.log("a") + str(fleet.status())
