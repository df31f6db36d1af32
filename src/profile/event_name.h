/* The names that perf gives to events: "cycles:Pu", "cpu_core/cycles/P", "sched:sched_switch". */
#pragma once

#include <stdbool.h>

/* These return memory for the caller to free. */
/* "cpu_core/cycles/P" is "cycles:P": on a hybrid CPU each core type has a copy of the event. */
char *event_name_without_core_type(const char *name);
/* "cycles:Pu" is "cycles", and "cpu/cycles/P" is "cpu/cycles/". */
char *event_name_without_modifiers(const char *name);
/*
 * One spelling for what is counted: "cpu/cycles/P" and "cpu-cycles/period=1000/P" are "cycles:P". Modifiers stay, and
 * so does a PMU that is only one of several: a core type's, or one outside the cores.
 */
char *event_name_standard(const char *name);
/* All three at once: "cpu_core/cycles/P", "cpu/cpu-cycles/" and "cycles:Pu" are "cycles". */
char *event_name_plain(const char *name);
/*
 * The name of its column, which scripts rely on: as recorded, less core type and modifiers. Only perf's default event
 * is respelled, so that it is "cycles" from every release of perf.
 */
char *event_name_for_column(const char *name);

/* Whether it counts nanoseconds on a CPU; whether it counts those or cycles. */
bool event_name_is_clock(const char *name);
bool event_name_is_cpu_time(const char *name);
