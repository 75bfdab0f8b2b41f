# The Home Assistant add-on. The Supervisor builds it from the Dockerfile beside this file.
name: radiofix
slug: radiofix
version: 0.1.0
description: Room presence from the Bluetooth proxies that you have
arch: [aarch64, amd64]
services: ["mqtt:need"]
ingress: true
ingress_port: 8099
ingress_stream: true
panel_icon: mdi:floor-plan
# It goes on running through a backup; see cli/radiofix/hosting/hot_backup.py.
backup: hot
backup_pre: radiofix addon --backup begin
backup_post: radiofix addon --backup end
backup_exclude: ["*.local", "*.lock", "*.part", "*-shm"]
timeout: 30
