// What the commands of the `load` program share. load.c lists and describes them.
#pragma once

#include "../../workloads/oracle.h"
#include "../module/requests.h"

void request(enum simpmu_request what, unsigned long value);
// Tells a parent that waits on descriptor 3, if there is one, that the set-up is done.
void signal_ready(void);

// Each takes the arguments after the command's name, up to a null pointer.
void run_steps(char** arguments);
void run_hold(char** arguments);
void run_count(char** arguments);
void run_sample(char** arguments);
