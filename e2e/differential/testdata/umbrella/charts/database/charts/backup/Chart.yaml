apiVersion: v2
name: backup
version: 0.1.0
