"""The commands of `radiofix-agent`, which `radiofix` has too."""
