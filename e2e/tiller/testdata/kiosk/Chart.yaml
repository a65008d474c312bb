apiVersion: v1
name: kiosk
version: 1.0.0
appVersion: "4.2"
description: A chart that Helm 2 and its successors can all install
maintainers:
  - name: Flotilla
annotations:
  purpose: test
