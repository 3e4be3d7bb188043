# shellcheck shell=sh
# Functions for the scripts that run in a guest.

# when_ready COMMAND...: starts it in the background and waits until it writes to descriptor 3.
when_ready() {
	rm -f /tmp/ready
	mkfifo /tmp/ready
	"$@" 3>/tmp/ready &
	read -r _ </tmp/ready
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

# Ends the interval of a corebusy started with `-I 1h --format json`, and waits for its report.
end_interval() {
	reports=$(wc -l </tmp/stdout)
	kill -USR1 "$corebusy"
	while [ "$(wc -l </tmp/stdout)" = "$reports" ]; do
		kill -0 "$corebusy"
		usleep 20000
	done
}

# start_spinner CPU [NAME=VALUE...]: returns once it spins, with its PID in $spinner.
start_spinner() {
	spinner_cpu=$1
	shift
	when_ready taskset -c "$spinner_cpu" workload spin seconds=600 ready=3 "$@"
	spinner=$!
}

stop_spinner() {
	kill "$spinner"
	wait "$spinner" 2>/dev/null || true
}

# set_online CPU 0|1
set_online() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }

# From CPU 0, sends every other CPU an NMI that a handler claims and spends a while on.
send_backtrace_nmis() { taskset -c 0 sh -c "echo l >/proc/sysrq-trigger"; }

# Prints the metrics of a corebusy started with `serve`.
scrape() { wget -q -O - http://127.0.0.1:9847/metrics; }

# join_spinner CPU [NAME=VALUE...]: starts a spinner that yields to the rest of the script, which
# moves to the same CPU. Emulated CPUs take turns, so waiting for a busy one is very slow.
join_spinner() {
	taskset -p -c "$1" $$ >/dev/null
	start_spinner "$@"
	renice -n 19 -p "$spinner"
}

# start_top ARGS: starts it on the virtual console, whose screen can be read back. PID in $top.
start_top() {
	mkdir -p l
	cp linux l
	clear >/dev/tty1
	# shellcheck disable=SC2016
	TERM=linux TERMINFO=$PWD when_ready \
		sh -c 'exec corebusy top -I 1h --ready-fd 3 "$@" <>/dev/tty1 >&0' top "$@"
	top=$!
}

# Ends top's interval, and prints the screen that it then draws.
refresh_top() {
	cat /dev/vcs1 >screen
	kill -USR1 "$top"
	while cmp -s /dev/vcs1 screen; do
		kill -0 "$top"
		usleep 10000
	done
	usleep 50000
	fold -w 80 /dev/vcs1
}
