apiVersion: v2
name: operator
version: 0.1.0
description: CRDs, capabilities, lookups, random values, Lists and kept objects.
