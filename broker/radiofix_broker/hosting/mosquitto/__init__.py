"""The secured broker: Mosquitto with its configuration, certificates, logins and ACL."""
