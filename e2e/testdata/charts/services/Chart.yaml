apiVersion: v2
name: services
description: Generates any number of services of five objects each
version: 1.0.0
