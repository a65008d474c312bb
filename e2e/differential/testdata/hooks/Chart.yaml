apiVersion: v2
name: hooks
version: 0.1.0
description: Hooks of every event, with every delete policy.
