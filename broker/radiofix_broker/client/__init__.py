"""Ways to follow a site over its broker: subscribing, statuses, survey capture and discovery."""
