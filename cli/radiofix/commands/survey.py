"""`radiofix survey`, as in the light agent."""

from radiofix_agent.commands.survey import survey

__all__ = ["survey"]
