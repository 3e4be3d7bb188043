// What the commands of the `workload` program share. workload.c lists and describes them.
#pragma once

#include "oracle.h"

// The value of a NAME=VALUE argument, or its default.
const char* text_option(const char* name);
double option(const char* name);

// Tells a parent that waits on ready=FD that the set-up is done.
void signal_ready(void);
void sleep_until(double deadline);
void hot(void);
// Runs hot() until the calling thread has used that much CPU time in all.
void spin_until_cpu_time(double seconds);

void run_spin(void);
void run_split(void);
void run_bad_frame(void);
void run_rename(void);
void run_gaps(void);
void run_sleep(void);
void run_chain(void);
void run_threads(void);
void run_children(void);
void run_sleepers(void);
void run_crowd(void);
void run_pollers(void);
void run_vforks(void);
void run_udp_ping_pong(void);
void run_map_look_ups(void);
void run_two_faulters(void);
void run_execs(void);
void run_faults(void);
void run_ping_pong(void);
void run_vdso(void);
void run_jit(void);
void run_side_band(void);
void run_bpf_cost(void);
void run_stat_floor(void);
void run_clock_hooks(void);
void run_hold_counters(void);
void run_slow_tracepoint(void);
