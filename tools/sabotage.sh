#!/usr/bin/env bash
# Shows that the fault suite can fail. Each safeguard in turn is broken in a build
# of the agent, by an overlay that leaves the tree alone, and the suite must then
# report the damage that the safeguard is there to prevent. Run by make chaos-sabotage.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
journal=$PWD/pkg/module/local/internal/journal

# sabotage NAME FILE SED-SCRIPT FAULTS DAMAGE
sabotage() {
	local name=$1 file=$2 edit=$3 faults=$4 damage=$5 dir=$work/$1
	printf '\n== With the %s broken\n' "$name"
	mkdir "$dir"
	sed "$edit" "$file" >"$dir/broken.go"
	if diff "$file" "$dir/broken.go"; then
		echo "The edit no longer applies to $file: update $0." >&2
		exit 1
	fi
	printf '{"Replace": {"%s": "%s"}}' "$file" "$dir/broken.go" >"$dir/overlay.json"
	go build -overlay "$dir/overlay.json" -ldflags '-s -w' -o "$dir/" ./agent/cmd/flotilla-agent
	ln -s "$TESTBED_BIN/flotilla" "$TESTBED_BIN/flotilla-server" "$dir/"

	TMPDIR=$dir TESTBED_BIN=$dir bin/dev/chaos -seed=1 -lanes=2 -fail-fast -faults="$faults" | tee "$dir/output" || true
	if ! grep -Eq "FAILED.*($damage)" "$dir/output"; then
		echo "The suite did not notice that the $name is broken." >&2
		exit 1
	fi
}

# An executor never learns that newer work has taken its place.
sabotage fence "$journal/guard.go" 's/journal.GetHolder() != c.holder/false/' \
	'^freeze-agent$' 'orphan|differs from the last revision'

# A command that is resumed forgets what its earlier attempts did.
sabotage journal "$journal/claim.go" 's/if !same {/if true {/' \
	'^kill-agent$' 'a hook did not run once'

printf '\nThe suite caught both.\n'
