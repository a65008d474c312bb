#!/bin/sh
# Keeps the libraries that the product and tools/kube share at one version.
# Go's build cache then serves both; with one version apart, a cold build
# compiles client-go and Helm twice.
#
#   align.sh check   name each module that differs, and fail
#   align.sh fix     raise the lower version of each
set -eu
cd "$(dirname "$0")/.."
export GOWORK=off

# Prints "MODULE PRODUCT-VERSION TOOLS-VERSION". A replacement is the version in use.
differences() {
	awk '
		FILENAME == "go.mod" { if ($2 ~ /^v[0-9]/) product[$1] = $2; next }
		$2 == "=>" { tools[$1] = $4 }
		$2 ~ /^v[0-9]/ && !($1 in tools) { tools[$1] = $2 }
		END { for (m in product) if (m in tools && tools[m] != product[m]) print m, product[m], tools[m] }
	' go.mod tools/kube/go.mod | sort
}

case "${1:-}" in
check) ;;
fix)
	# Requiring both versions makes Go select the higher one.
	differences | while read -r module product tools; do
		printf 'require %s %s\n' "$module" "$tools" >>go.mod
		printf 'require %s %s\n' "$module" "$product" >>tools/kube/go.mod
	done
	go mod tidy
	go -C tools/kube mod tidy
	go -C e2e mod tidy
	;;
*)
	echo "usage: $0 check|fix" >&2
	exit 2
	;;
esac

left=$(differences)
[ -n "$left" ] || exit 0
echo "$left" | awk '{ print $1 ": " $2 " in go.mod, " $3 " in tools/kube/go.mod" }' >&2
echo "Run make align until they agree. The k8s.io replacements in tools/kube/go.mod are edited by hand." >&2
exit 1
