# shellcheck shell=sh
# Functions for guests with the simulated PMU, which tests/simpmu/README.md describes.

# pmu NAME=VALUE...: changes the simulated PMU's settings until the section ends.
pmu() {
	for setting; do
		file=/sys/module/simpmu/parameters/${setting%=*}
		restore_pmu="echo $(cat "$file") >$file; ${restore_pmu-}"
		echo "${setting#*=}" >"$file"
	done
	trap 'eval "$restore_pmu"' EXIT
	mark
}

# The truth is what happened between the last two marks.
mark() { echo >/proc/simpmu; }
show_truth() { cat /proc/simpmu; }

# truth COMMAND...: runs it, and then prints the truth over that time.
truth() {
	mark
	"$@"
	mark
	show_truth
}

# measure SCRIPT ARGS...: runs SCRIPT while corebusy measures. Prints what both print, and the truth.
measure() {
	script=$1
	shift
	start_corebusy "$@"
	mark
	eval "$script"
	mark
	stop_corebusy
	show_truth
}

# on CPU COMMAND...
on() { taskset -c "$@"; }

# at MHZ COMMAND...: runs it with a clock of its own, which its children inherit.
at() (
	echo "$1" >/sys/module/simpmu/parameters/task_mhz
	shift
	exec "$@"
)
