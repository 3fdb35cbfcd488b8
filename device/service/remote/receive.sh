#!/bin/sh
# Reads a line of secrets and then an archive into a private folder, and prints the folder's name.
set -eu
find /var/tmp -maxdepth 1 -name 'voxpin-upload.*' -user "$(id -u)" -mmin +60 -exec rm -rf {} +
folder=$(mktemp -d /var/tmp/voxpin-upload.XXXXXXXX)
trap 'rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT PIPE TERM
IFS= read -r secrets
LC_ALL=C tar -xzmf - -C "$folder"
printf '%s\n' "$secrets" >"$folder/secrets.json"
echo "$folder"
trap - EXIT
