#!/bin/sh
# Runs a command, and then removes the folder that was uploaded for it, also if the connection is lost meanwhile.
folder=$1
shift
trap 'rm -rf "$folder"' EXIT
trap : HUP INT PIPE TERM
"$@"
