"""The `radiofix-agent` command."""

from radiofix_agent.commands.agent import agent
from radiofix_agent.commands.bridge import bridge
from radiofix_agent.commands.mapping import mapping
from radiofix_agent.commands.scan import scan
from radiofix_agent.commands.survey import survey
from radiofix_broker.commands import App, run


def main() -> None:
    """Run one of the commands that a small device needs."""
    app = App(help="The device side of radiofix. Every option also reads RADIOFIX_<NAME>.")
    for command in (scan, agent, survey, bridge, mapping):
        app.command()(command)
    run(app)
