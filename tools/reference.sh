#!/bin/sh
# Prints docs/reference.md, from the programs in a folder.
set -eu

cat <<'END'
# Commands and settings

<!-- Written by `make generate` from the programs' help. Edit that, not this. -->

[flotilla](#flotilla) · [flotilla-server](#flotilla-server) · [flotilla-agent](#flotilla-agent)

`--help` adds each command's description and examples.

A flag that is not on the command line is taken from its variable (`--data-dir` is `FLOTILLA_DATA_DIR`), and then from the key of its name in the config file. A flag marked † is not. An empty default is nothing, zero or false, unless the meaning gives one. Helm's paths are those on Linux.
END

# Defaults follow the environment, so it is one that is the same everywhere.
for program in flotilla flotilla-server flotilla-agent; do
	env -i HOME='~' XDG_CONFIG_HOME='~/.config' XDG_CACHE_HOME='~/.cache' "$1/$program" __reference
done
