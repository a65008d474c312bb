apiVersion: v2
name: naming
version: 0.1.0
type: library
