"""What the `radiofix` and `radiofix-agent` commands share."""
