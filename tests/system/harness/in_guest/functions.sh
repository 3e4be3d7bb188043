# shellcheck shell=sh
# Functions for the scripts that run in a guest.

# when_ready COMMAND...: starts it in the background and waits until it writes to descriptor 3.
when_ready() {
	rm -f /tmp/ready
	mkfifo /tmp/ready
	"$@" 3>/tmp/ready &
	[ "$(head -c 1 /tmp/ready | wc -c)" = 1 ]
}

# start_corebusy ARGS: returns once it is measuring, with its PID in $corebusy.
start_corebusy() {
	when_ready corebusy "$@" --ready-fd 3
	corebusy=$!
}

# Ends it with a last report, and returns its status.
stop_corebusy() {
	kill -TERM "$corebusy"
	wait "$corebusy"
}

# The kernel's own NMI count of each online CPU, as a JSON array.
nmi_counts() {
	awk '$1 == "NMI:" { for (i = 2; $i ~ /^[0-9]+$/; i++) list = list (i > 2 ? "," : "") $i }
		END { print "[" list "]" }' /proc/interrupts
}
