"""The two commands' parsers."""

from edge_agent import cli as agent_cli
from fedmq import cli

PROGRAMS = {"fedmq": cli.command_line(), "fedmq-agent": agent_cli.command_line()}
