#!/bin/sh
# Runs each section and prints STATUS:STDOUT:STDERR:KERNEL_LOG for it, the texts in base64.
export PATH="$PWD:$PATH"
dmesg >/tmp/boot.log
set -- section-*
while [ $# -gt 0 ]; do
	# In its own process group, so that what it leaves running cannot disturb the next.
	# shellcheck disable=SC2016
	setsid sh -ec 'echo $$ >/tmp/group; . ./functions.sh; . "./$0"' "$1" >/tmp/stdout 2>/tmp/stderr
	status=$?
	while kill -9 "-$(cat /tmp/group)" 2>/dev/null; do usleep 2000; done
	shift
	# The kernel frees BPF programs and events a while after their owner has gone.
	[ $# -gt 0 ] || sleep 0.2
	echo "$status:$(base64 -w 0 /tmp/stdout):$(base64 -w 0 /tmp/stderr):$(dmesg -c | base64 -w 0)"
done
