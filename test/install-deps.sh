#!/bin/sh
# Installs the Debian packages that the end-to-end suites need and this machine lacks.
set -eu

missing=
for package in wine wine64 gcc-mingw-w64-x86-64-win32 gcc libc6-dev git containerd runc busybox-static iproute2 iptables time; do
	# Docker's containerd.io package provides these two under another name.
	case $package in containerd | runc) command -v $package >/dev/null && continue ;; esac
	dpkg-query -W -f '${Status}' $package 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done

if [ -n "$missing" ]; then
	echo "installing$missing"
	apt-get update -qq
	# shellcheck disable=SC2086 # a list of words
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi
