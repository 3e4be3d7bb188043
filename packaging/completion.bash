# shellcheck shell=bash
# Bash completion for corebusy. Commands and options come from --help, so they cannot go stale.

_corebusy_keys() {
	local stat='cpu core socket node type process thread comm cgroup'
	case $1 in
	stat) echo "$stat" ;;
	why) echo process thread comm cgroup cpu ;;
	nmi) echo cpu handler ;;
	profile) echo comm pid tid cgroup cpu dso symbol line ;;
	top) echo cpu process cgroup symbol handler ;;
	serve) echo cpu cgroup ;;
	report) echo "$(_corebusy_keys record)" time ;;
	*) echo "$stat" handler pid dso symbol line ;;
	esac
}

# _corebusy_offer WORDS TYPED: completes the last item of a comma-separated list.
_corebusy_offer() {
	local item=${2##*,}
	mapfile -t COMPREPLY < <(compgen -P "${2%"$item"}" -W "$1" -- "$item")
}

# _corebusy_value COMMAND OPTION TYPED
_corebusy_value() {
	local choices=
	case $2 in
	--by) choices=$(_corebusy_keys "$1") ;;
	--view) choices='stat why nmi profile' ;;
	--source) choices='aperf cycles cycles-time probe' ;;
	--format)
		choices='table json csv'
		[[ $1 == check ]] || choices+=' html'
		[[ $1 == @(profile|record|report) ]] && choices+=' folded svg pprof'
		;;
	--counter)
		choices='cycles= ref-cycles= tsc= aperf= mperf='
		compopt -o nospace 2>/dev/null
		;;
	-e | --event | --sample-on)
		choices='cpu-clock task-clock context-switches cpu-migrations page-faults cycles ref-cycles
			instructions branches branch-misses cache-references cache-misses duration_time'
		;;
	-p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
	-t | --tid) choices=$(printf '%s\n' /proc/[0-9]*/task/* | sed 's|.*/||') ;;
	-o | --output | --btf | --compare | --textfile | -G | --cgroup) compopt -o default 2>/dev/null ;;
	esac
	_corebusy_offer "$choices" "$3"
}

_corebusy() {
	local program=${1/#\~/$HOME} typed=$2 previous=$3 command=stat options i
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		else
			compopt -o default 2>/dev/null
			((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
		fi
		return 0
	done
	if ((COMP_CWORD == 1)) && [[ $typed != -* ]]; then
		_corebusy_offer "$("$program" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')" "$typed"
		return 0
	fi
	[[ ${COMP_WORDS[1]} == -* ]] || command=${COMP_WORDS[1]}
	# Bash splits --format=json at the sign.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

	# A line for each option: its names, and a space if it takes a value.
	options=$("$program" "$command" --help 2>/dev/null | sed -n 's/^  \(-[^ ]*\)\(\( \)[^ ]\)\?.*/,\1,\3/p')
	if [[ $previous == -* && $options =~ ,"$previous",(--[a-z-]+,)?' ' ]]; then
		_corebusy_value "$command" "$previous" "$typed"
	elif [[ $typed == */* || $command == report && $typed != -* ]]; then
		compopt -o default 2>/dev/null
	else
		((COMP_CWORD > 1)) || options+=' --version'
		_corebusy_offer "${options//,/ }" "$typed"
	fi
	return 0
}

complete -F _corebusy corebusy
