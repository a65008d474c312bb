apiVersion: v2
name: flotilla-agent
description: The Flotilla agent, which carries out a server's releases in this cluster
type: application
version: 0.1.0
appVersion: v0.1.0-dev
