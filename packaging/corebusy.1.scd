corebusy(1)

# NAME

corebusy - measure CPU frequency, utilisation and NMI overhead with eBPF

# SYNOPSIS

*corebusy* [*stat*|*why*|*nmi*|*profile*|*record*] [_options_] [*--* _program_...]++
*corebusy report* [_options_] [_file_]++
*corebusy* *top*|*serve*|*check* [_options_]

# DESCRIPTION

corebusy gives three figures for each CPU, task, cgroup or symbol. Each is a
ratio of sums over the time measured.

*freq_mhz* (FREQ MHz)
	The clock while running. Without hardware counters it comes from timing a
	chain of additions, and the table marks it with ~.

*cpu_percent* (CPU%)
	The share of time not idle. In task and cgroup rows, 100 is one CPU.

*core_busy_percent* (CORE_BUSY%)
	Actual over nominal speed; above 100 in turbo.

What cannot be measured is - in a table, null in JSON, empty in CSV and absent
in Prometheus, never zero.

Measuring needs root, or CAP_BPF and CAP_PERFMON. Where
kernel.perf_event_paranoid is above 2, as on Debian, it needs CAP_SYS_ADMIN.
Kernel symbols need CAP_SYSLOG.

# COMMANDS

*stat*
	The three figures and NMI overhead per row, then event counts and rates.
	This is the default. It measures for one second unless told otherwise.

*why*
	How much of the CPU time that tasks wanted was lost, and to what: a quota,
	other tasks, interrupts, NMIs, the hypervisor or a slow clock. For one second.

*nmi*
	NMIs per CPU and handler, until interrupted.

*profile*
	Overhead and the three figures per command, shared object and symbol, until
	interrupted.

*record*
	Saves a run in _corebusy.data_, until interrupted. An existing file is
	renamed to _file_.old. If a write fails, it gets its name back, and the new
	intervals are kept in _file_.partial. With *--view* or *--format* it also
	prints reports.

*report*
	Shows a recording (default _corebusy.data_), on any machine and without
	privileges.

*top*
	A live view of CPUs, processes, cgroups, symbols and NMIs. ? lists its keys.

*serve*
	Answers Prometheus on /metrics, or keeps a textfile for node_exporter.

*check*
	What this machine can measure, from which source, and how to get the rest.

# OPTIONS

An option means the same in each command that takes it. *corebusy* _command_
*--help* lists those of one command. One that could have no effect is refused.

Most spellings of *perf*(1) work too, such as --per-core, --json, --call-graph,
report -i, diff and script.

## When

*-d*, *--duration* _T_
	How long. _T_ is like 250ms, 1.5s, 2m or 1h; a bare number is seconds.

*-I*, *--interval* _T_
	Report every _T_, 1ms at the least. In *report*, regroup the recorded
	intervals.

*-n*, *--count* _N_
	Stop after _N_ intervals.

*--delay* _T_
	Leave out the first _T_. As in perf, a bare number is milliseconds.

*--summary*
	After the intervals, report the whole run.

*-r*, *--repeat* _N_
	Run the program _N_ times, and give the mean, spread, minimum and median. In
	*record*, this tells *--compare* the noise.

*--warmup* _N_
	First run the program _N_ times, unmeasured.

*--from* _T_
	Report from _T_ on: 7s from the start, -5m from the end, or a clock time such
	as 03:12 or 2027-01-02T03:12:00Z, which is local unless it names a zone.

*--to* _T_
	Report up to _T_, written as for *--from*.

*--keep* _T_
	Record without end into the directory that *-o* names, and keep the last _T_
	of recorded time. *report* reads the directory as one recording.

*--keep-size* _size_
	Likewise, but keep at most _size_, such as 500M or 1G.

## What

*--* _program_...
	Measure _program_ and its descendants, from exec to exit. Beside *-a*, *-C*,
	*-p*, *-t* or *-G* it only sets the time. *-d* and *-n* end it with SIGTERM.
	After a command or an option, the *--* may be left out.

*-a*, *--all*
	The whole machine. This is the default without a program or filter.

*-C*, *--cpu* _list_
	All on these CPUs, such as 0-3,8. Others get no event, timer or interrupt.

*-p*, *--pid* _list_
	Only these processes and their descendants. The run ends when the given ones do.

*-t*, *--tid* _list_
	Only these threads. The run ends when their processes do.

*-G*, *--cgroup* _path_
	Only this cgroup and those below it. A short name from a report, such as
	docker:0123456789ab, works too, and so does a container's id or the start of
	it.

*--comm* _name_
	In *report*, only threads and processes of this name. There *-p* and *-G*
	narrow the recording too, and *-p* takes no descendants.

*-e*, *--event* _list_
	Events to count, by perf's names: generic ones, _pmu_/_name_/,
	_pmu_/_term_=_N_/ and rNNNN, each with an optional :u or :k.

*--counter* _role_=_event_
	Feed cycles, ref-cycles, tsc, aperf or mperf from another event.

*--source* _source_
	Take Freq only from aperf, cycles, cycles-time or probe.

*-F*, *--rate* _Hz_
	Samples per second on each CPU. The default is 999, or 49 with *--keep* and
	*--keep-size*, and with *-g* at most 32,000 on all CPUs together.

*--sample-on* _event_
	Sample on this event or tracepoint instead of time.

*-g*, *--stacks*
	Call stacks.

*--lines*
	Look up source lines and inlined functions, as *-g* and *--by line* do anyway.

*--no-lines*
	Stacks without source lines and inlined functions.

*--samples*
	Also record each sample, for *report -D*.

*--profiling-cost*
	What all perf users cost each CPU: sampling, multiplexing and side-band
	events.

*--self-cost*
	Time corebusy's BPF programs. This slows all BPF on the machine a little.

*--max-keys* _N_
	Rows that the kernel holds between two reads. The rest is summed in an
	\[overflow] row.

*--btf* _file_
	The kernel's types, if it has no BTF of its own.

*--self-test*
	Make *check* run a known load and compare the sources with each other.

## Output

*--by* _key_
	What a row is. *stat*: cpu (default), core, socket, node, type, process,
	thread, comm or cgroup. *nmi*: cpu,handler (default), cpu or handler.
	*profile*: any list of comm, pid, tid, cgroup, cpu, dso, symbol and line (default
	comm,dso,symbol). *report*: the keys of its view, or time for a line per
	interval. *record*: a task key adds
	exact figures per task. *top*: the first tab. *serve*: cgroup adds series
	per cgroup.

*--columns* _list_
	The fields to show. +_field_ adds one to the usual ones. In *serve*, the
	sensors to export, such as +pkg_watts.

*--sort* _field_
	Order by _field_, largest first; _field_:asc reverses that.

*--top* _N_
	Keep _N_ rows, and sum the rest in [other]. Without it, a whole run's table of
	tasks or code is cut to fit a terminal. In *serve*, _N_ cgroups (default
	200).

*--format* _format_
	table (default), json (one report per line), csv or html; for profiles also
	pprof, folded and svg. html is one page that opens offline, with charts over
	time; a drag chooses the range for its processes, causes and flame graph.
	*-I* then sets the length of its steps.

*-x*, *--field-separator* _separator_
	Event counts in the field order of *perf stat -x*.

*-o*, *--output* _file_
	Where to write; - is stdout. The default is stdout, or stderr while a
	program is wrapped. Without *--format*, the extension chooses the format.

*--hist*
	Each NMI handler's latency histogram.

*--view* _view_
	stat, why, nmi or profile. The default in *report* is profile.

*--compare* _file_
	Show this recording beside the first, led by the largest change in CPU time.
	With *-g* and svg, draw a differential flame graph. If both were recorded
	with *-r*, mark the differences that exceed the noise, on which
	*--fail-if* 'cpu_time_s_significant_percent>0' gates.

*-D*, *--dump*
	Print each recorded sample, and with *-g* its stack, addresses and lines.

## Scripts and services

*--fail-if* '_field_ _op_ _number_'
	Exit with 3 if this holds for a report's total, or with any:_field_ for any
	row. It can be repeated. With *-r*, each run is judged alone.

*--ready-fd* _N_
	Write a line to descriptor _N_ once measuring has begun.

*--listen* _address_:_port_
	Where *serve* answers. The default is 127.0.0.1:9847; port 0 takes a free
	one.

*--profiles*
	Make *serve* answer /debug/pprof/profile?seconds=_N_ with a profile of the
	machine, for up to 300 s and one client at a time.

*--textfile* _file_
	Make *serve* replace _file_ every interval. It then listens only if
	*--listen* is given too.

*--no-lost-time*
	Make *serve* leave out waits, throttling and interrupts, and so their cost
	at each context switch.

*-v*, *--verbose*
	Show the logs of the BPF verifier and of libbpf.

*-h*, *--help*
	Show the options and examples.

*-V*, *--version*
	Show the version. It must come first.

# SIGNALS

SIGINT, SIGTERM and SIGHUP end a run with a complete last report. SIGUSR1 prints
a report at once.

Output is waited for as long as it takes. After one of the first three signals,
output that makes no progress for a second is given up, with status 1. Files are
written by a second process, *corebusy-write*, which stays behind if their file
system hangs. *serve* never waits for stderr or its textfile, and counts what it
drops.

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Bad usage.

*3*
	A *--fail-if* condition held.

*4*
	A *--fail-if* field could not be measured.

A wrapped program's non-zero status comes before these, and then:

*125*
	corebusy itself failed.

*126*
	The program could not be run.

*127*
	The program was not found.

*128*+_N_
	Signal _N_ ended the program.

# ENVIRONMENT

*NO_COLOR*
	If set and not empty, *top* uses no colour.

# FILES

_/etc/default/corebusy_
	Optional. ARGS="..." gives options to corebusy.service.

_/etc/default/corebusy-record_
	The same for corebusy-record.service, which records into _/var/lib/corebusy_.

_/usr/share/corebusy/prometheus_
	Recording and alert rules.

_/usr/share/corebusy/grafana/corebusy.json_
	A dashboard to import into Grafana.

_/usr/share/doc/corebusy_
	The manual, and the schema of the JSON output.

# EXAMPLES

Who uses the cores, and at what clock:

```
corebusy stat --by process --top 10
```

Fail a benchmark that ran on a slow clock:

```
corebusy --fail-if 'freq_mhz<2800' -- ./bench
```

Record here, and draw a flame graph anywhere:

```
corebusy record -g -o app.data -- ./app
corebusy report app.data --format svg -o app.svg
```

# SEE ALSO

*perf-stat*(1), *perf-report*(1), *turbostat*(8), *capabilities*(7)
