#!/bin/sh
# Installs this release as a service: sudo ./install.sh. It needs no network. --help lists the options.
set -eu
release=$(dirname "$(readlink -f "$0")")

fail() {
  echo "voxpin: $*" >&2
  exit 1
}

# The service sees only this path, so a Node in someone's home folder must not count.
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
remedy='Bundle or deploy again with --with-node, or install Node 20.19 or later for all users.'

node=$release/bin/node
if [ -e "$node" ]; then
  "$node" -e '' || fail "this archive's Node does not run on this $(uname -m) system. Bundle again with the right --target."
else
  node=$(command -v node) || fail "this machine has no Node. $remedy"
  version=$("$node" --version) || fail "$node does not run. $remedy"
  printf 'v20.19.0\n%s\n' "$version" | sort -CV || fail "this machine's Node, $version, is too old. $remedy"
fi

exec "$node" "$release/dist/bundle/voxpin.js" service install "$@"
