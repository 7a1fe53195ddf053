"""`fedmq-agent install` and `uninstall`."""

import logging
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from edge_agent.commands.inputs import owners_changes, read_token
from edge_agent.service import NAME, AgentService
from edge_agent.settings import AgentSettings
from edge_agent.state import StateDirectory
from fedmq_core.errors import UserError
from fedmq_core.files import write_file
from fedmq_core.settings import read_toml
from fedmq_core.systemd.system import System

log = logging.getLogger(__name__)

_OWNERS_CHOICES = (
    "profile",
    "noise",
    "protect",
    "lifetime_epsilon",
    "lifetime_device_epsilon",
    "lifetime_delta",
)


def install(options: Namespace) -> None:
    system, directory = System(options.root), options.state.absolute()
    state, changes = StateDirectory(system / directory), owners_changes(options)
    invitation = read_token(options.token) if options.token else None
    has_joined = state.has_joined
    can_start = bool(invitation or has_joined or state.pending())
    is_new_token = bool(invitation and not state.has_used(invitation))
    state.check_ledger(may_be_gone=is_new_token)
    if options.config:
        changes = _choices_to_keep(state, options.config) | changes
    settings = _settings(state, options.config, changes, directory)
    if system.is_image and "profile" not in settings.model_fields_set:
        settings = settings.model_copy(update={"profile": "generic"})  # not this machine's

    service = AgentService(
        system, directory, settings, state.membership().broker if has_joined else None
    )
    unit, user = service.unit(), system.add_user(NAME, service.groups)
    unit.text()  # a name that no unit can hold should fail before anything is changed
    system.check_access(unit, user, service.needs(), service.databases())
    system.stop([NAME])
    state.path.parent.mkdir(parents=True, exist_ok=True)
    state.path.mkdir(mode=0o700, exist_ok=True)
    if options.config:
        write_file(state.settings_file, options.config.read_bytes())
    state.save_settings(changes)
    if invitation and is_new_token:
        write_file(state.token_file, invitation.token() + "\n")
        log.info("the agent joins fleet %s as %s when it can", invitation.fleet, invitation.device)
    system.give(directory, user)
    system.install([unit], start=can_start)
    if not can_start:
        log.warning("the agent has no fleet yet. Install again with --token")
    if system.is_image and not (system / sys.executable).is_symlink():
        log.warning("the image needs fedmq in a virtual environment at %s", sys.prefix)


def uninstall(options: Namespace) -> None:
    System(options.root).uninstall([NAME])
    log.info("removed the service. The keys, ledger and readings stay in its directory")


def _choices_to_keep(state: StateDirectory, config: Path) -> dict[str, object]:
    """A new file that says nothing of privacy must not weaken it."""
    stored = {}
    with suppress(FileNotFoundError, UserError):
        stored = read_toml(state.settings_file)
    left_out = stored.keys() - read_toml(config)
    return {key: stored[key] for key in _OWNERS_CHOICES if key in left_out}


def _settings(
    state: StateDirectory, config: Path | None, changes: dict[str, object], directory: Path
) -> AgentSettings:
    """As the service will see them."""
    path = config or state.settings_file
    values = read_toml(path) if config or path.exists() else {}
    stated = AgentSettings.check(values | changes, source=str(path))
    paths = [stated.predictions.file, *(it.file or it.sqlite for it in stated.sources)]
    if short := next((each for each in paths if each and each.startswith("~")), None):
        raise UserError(f"{path}: a service has no home, so write {short} in full, as /home/pi/...")
    absolute = stated.starting_from(directory)
    if "profile" not in stated.model_fields_set:
        del absolute["profile"]
    return AgentSettings.check(absolute, source=str(path))
