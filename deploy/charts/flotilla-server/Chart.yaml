apiVersion: v2
name: flotilla-server
description: The Flotilla server, which releases Helm charts to many clusters
type: application
version: 0.1.0
appVersion: v0.1.0-dev
