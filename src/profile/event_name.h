/* The names that perf gives to events: "cycles:Pu", "cpu_core/cycles/P", "sched:sched_switch". */
#pragma once

#include <stdbool.h>

/* These return memory for the caller to free. */
/* "cpu_core/cycles/P" is "cycles:P": on a hybrid CPU each core type has a copy of the event. */
char *event_name_without_core_type(const char *name);
/* "cpu_core/cycles/P" and "cycles:Pu" are "cycles". */
char *event_name_plain(const char *name);

/* Whether it counts nanoseconds on a CPU; whether it counts those or cycles. */
bool event_name_is_clock(const char *name);
bool event_name_is_cpu_time(const char *name);
