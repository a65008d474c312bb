# This folder is a Helm plugin. Helm 3 and Helm 4 both read this format.
name: flotilla
version: VERSION
usage: release charts to many clusters, through a Flotilla server
description: Runs the Flotilla CLI. See `helm flotilla --help`.
platformCommand:
  - command: $HELM_PLUGIN_DIR/flotilla
  - os: windows
    command: $HELM_PLUGIN_DIR/flotilla.exe
