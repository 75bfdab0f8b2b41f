"""`radiofix scan`, as in the light agent."""

from radiofix_agent.commands.scan import scan

__all__ = ["scan"]
