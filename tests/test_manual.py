"""Holds the README and docs/ to the commands and settings that there are."""

import re
import shlex
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from coordinator.fleet_settings import FleetSettings
from edge_agent.settings import AgentSettings
from fedmq_core.protocol.status import EXPLANATIONS
from fedmq_core.settings import Settings
from fedmq_core.tasks.task import Task
from tests.support.programs import PROGRAMS

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
MANUAL = "\n".join(PAGES.values())
WORDS = set(re.findall(r"[\w-]+", MANUAL))

# A sample shows only the keys that it is about, so these give it the rest.
SKELETONS = {
    Task: {"label": "state", "classes": ["no", "yes"], "features": ["x"]},
    AgentSettings: {},
    FleetSettings: {"name": "home", "broker": {"url": "mqtt://127.0.0.1"}},
}


def samples(language):
    return re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def anchors(page):
    prose = re.sub("```.*?```", "", PAGES[page], flags=re.DOTALL)
    headings = re.findall("^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def keys_of(kind):
    for held in get_args(kind):
        yield from keys_of(held)
    if isinstance(kind, type) and issubclass(kind, Settings):
        for key, field in kind.model_fields.items():
            yield from (key, *keys_of(field.annotation))


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"](docs/{page.name})" not in PAGES[readme]] == []


def test_every_command_in_a_sample_parses():
    scripts = "".join(samples("sh")).replace("\\\n", "")
    commands = re.findall(
        r"(?:^ *|sudo |\| )(fedmq(?:-agent)? [a-z][^|&<>#\n]*)", scripts, re.MULTILINE
    )
    assert len(commands) > 40
    for program, *words in map(shlex.split, commands):
        assert PROGRAMS[program].parse(words).function


def test_every_sample_of_settings_is_valid():
    for values in map(tomllib.loads, samples("toml")):
        (kind,) = (each for each in SKELETONS if values.keys() <= each.model_fields.keys())
        assert kind.check(SKELETONS[kind] | values, source="the sample")


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_command_and_option_has_help_and_is_in_the_manual(program):
    for name, command in PROGRAMS[program].commands.items():
        assert f"{program} {name}" in MANUAL
        assert [action.dest for action in command._actions if not action.help] == []
        flags = {flag for action in command._actions for flag in action.option_strings}
        assert flags - WORDS == set(), name


def test_every_setting_and_reason_to_sit_out_is_in_the_manual():
    assert {key for kind in SKELETONS for key in keys_of(kind)} - WORDS == set()
    assert [reason for reason in EXPLANATIONS if f"`{reason}`" not in MANUAL] == []
