#!/bin/sh
# Runs each section and prints STATUS:STDOUT:STDERR for it, the streams in base64.
export PATH="$PWD:$PATH"
for section in section-*; do
	# In its own process group, so that what it leaves running cannot disturb the next.
	# shellcheck disable=SC2016
	setsid sh -ec 'echo $$ >/tmp/group; . ./functions.sh; . "./$0"' "$section" \
		>/tmp/stdout 2>/tmp/stderr
	status=$?
	kill -9 "-$(cat /tmp/group)" 2>/dev/null
	echo "$status:$(base64 -w 0 /tmp/stdout):$(base64 -w 0 /tmp/stderr)"
done
