import sqlite3

import pytest

from edge_agent.settings import AgentSettings
from edge_agent.state import StateDirectory
from fedmq_core.database import open_database
from fedmq_core.errors import UserError
from fedmq_core.tasks.task import Task

TASK = 'label = "y"\nclasses = [0, 1]\nfeatures = ["a", "b"]\n'


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        (Task, TASK + "[privacy]\nepsilom = 1", "'privacy.epsilom'. Did you mean 'epsilon'"),
        (Task, TASK + "[privacy]\nepsilon = 0", "privacy.epsilon: should be greater than"),
        (Task, TASK + "[privacy]\nepsilon = nan", "privacy.epsilon: should be"),
        (Task, TASK + "epsilon = 1", "unknown key 'epsilon'. It belongs under [privacy]"),
        (Task, TASK + "privacy = false", "privacy: should be a [privacy] section"),
        (
            Task,
            TASK + '[training]\nstrategy = "adam"',
            "'auto', 'fedavg', 'fedprox' or 'fedadam', not 'adam'",
        ),
        (Task, TASK + "[round]\ncount = 2\nfraction = 0.5", "Keep one of them"),
        (Task, TASK + "[fedavg]\nserver_rate = [{rat = 1}]", "server_rate[1].rat'. Did you mean"),
        (Task, TASK + "[fedavg]\nserver_rate = [{rate = 1}, {rate = 2}]", "needs its rounds"),
        (Task, TASK.replace('"a"', '"Y"'), "the label 'y' is also a feature"),
        (Task, TASK.replace("0, 1", "1, 1.0"), "classes lists '1' more than once"),
        (Task, TASK.replace('label = "y"', ""), "the key 'label' is missing"),
        (Task, TASK.replace('"y"', "y"), "not valid TOML: Invalid value (at line 1"),
        (Task, "format = 2\n" + TASK, "format: should be 1"),
        (Task, "a = " + "[" * 5000, "not valid TOML"),
        (AgentSettings, 'allow_no_privacy = "no"', "allow_no_privacy: should be a valid boolean"),
        (AgentSettings, 'profile = "pi4"', "Did you mean 'pi-4'"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(tmp_path, kind, text, message):
    path = tmp_path / "settings.toml"
    path.write_text(text)
    with pytest.raises(UserError) as error:
        kind.load(path)
    assert str(error.value).startswith(str(path))
    assert message in str(error.value)


def test_a_database_is_migrated_whole_and_a_newer_one_is_refused(tmp_path):
    path, first = tmp_path / "store.db", "CREATE TABLE t (a); INSERT INTO t VALUES (1)"
    open_database(path, [first], create=True).close()
    with pytest.raises(UserError):
        open_database(path, [first, "DELETE FROM t; not sql"], create=False)
    open_database(path, [first, "ALTER TABLE t ADD b DEFAULT 2"], create=False).close()
    assert sqlite3.connect(path).execute("SELECT * FROM t").fetchall() == [(1, 2)]
    with pytest.raises(UserError, match="newer fedmq"):
        open_database(path, [first], create=False)


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 99])
def test_a_lost_or_damaged_database_is_never_started_afresh(tmp_path, content):
    path = tmp_path / "ledger.db"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UserError, match="backup"):
        open_database(path, ["CREATE TABLE t (a)"], create=False)


def test_the_samples_in_a_new_agent_toml_work_when_uncommented(tmp_path):
    state = StateDirectory(tmp_path)
    state.save_settings({"data": "log.csv", "profile": "pi-4"})
    state.settings_file.write_text(state.settings_file.read_text().replace("#   ", ""))
    settings = state.settings_with({})
    assert (len(settings.sources), settings.predictions.topic) == (2, "home/predictions")
