apiVersion: v2
name: tenant
description: A team's namespace, with its quota and its network policy
type: application
version: 1.0.0
