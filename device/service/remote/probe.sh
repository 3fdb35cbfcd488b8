#!/bin/sh
# Prints one line: the processor, the width of programs, the way to root, and whether Voxpin is installed.
PATH=$PATH:/usr/bin:/bin
if [ "$(id -u)" = 0 ]; then root=login
elif ! command -v sudo >/dev/null; then root=none
elif sudo -n true 2>/dev/null; then root=sudo
else root=password
fi
if [ -e /opt/voxpin/current ]; then installed=yes; else installed=no; fi
echo "voxpin-probe $(uname -s) $(uname -m) $(getconf LONG_BIT) $root $installed"
