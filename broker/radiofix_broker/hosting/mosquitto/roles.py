"""The roles that a login can have. acl.toml says what each may do."""

from enum import StrEnum


class Role(StrEnum):
    """What a login is for."""

    DEVICE = "device"
    SURVEYOR = "surveyor"
    RECEIVER = "receiver"
    GATEWAY = "gateway"
    PLAIN_GATEWAY = "plain-gateway"
    PHONE = "phone"
    PLAIN_PHONE = "plain-phone"
    BRIDGE = "bridge"
    WORKER = "worker"
    VIEWER = "viewer"
    DASHBOARD = "dashboard"
    HOME_ASSISTANT = "home-assistant"


PHONE_ROLES = (Role.PHONE, Role.PLAIN_PHONE)
PLAIN_ROLES = (Role.PLAIN_GATEWAY, Role.PLAIN_PHONE)  # that the listener with no TLS admits
