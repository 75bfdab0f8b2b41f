"""`radiofix bridge`, as in the light agent."""

from radiofix_agent.commands.bridge import bridge

__all__ = ["bridge"]
