apiVersion: v2
name: small
description: One service of three objects, named after its release
version: 1.0.0
