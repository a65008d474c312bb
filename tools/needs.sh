#!/bin/sh
# Prints "PART: how to get it" for each thing that the tests need and make can't
# build, and then fails. $1 is the weed that make has fetched before, if any.

status=0
has() { command -v "$1" >/dev/null; }
lacks() {
	echo "$1: the tests need $2"
	status=1
}

has initdb || [ -x "$(pg_config --bindir 2>/dev/null)/initdb" ] || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ||
	lacks postgresql "its server, with initdb or pg_config on PATH: apt-get install postgresql, or brew install postgresql"

has node && has npm ||
	lacks nodejs "node and npm, for Azurite: apt-get install npm, or brew install node"

# Only one suite fails without it, so the others may run.
has chromium || echo "chromium: e2e/web needs it on PATH: apt-get install chromium fonts-liberation fonts-dejavu-core"

if [ -n "$WEED" ]; then
	has "$WEED" || lacks seaweedfs "its weed, for S3, and WEED=$WEED is no program"
else
	[ -n "$1" ] || has weed || has micromamba ||
		lacks seaweedfs "its weed 4.18 or later, for S3: put one on PATH or in WEED (brew install seaweedfs, or a release from its makers), or install micromamba for make to fetch it"
fi
exit $status
