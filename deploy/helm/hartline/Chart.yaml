apiVersion: v2
name: hartline
description: A self-hosted agent for Slack, Discord and Telegram that never loses accepted work.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
