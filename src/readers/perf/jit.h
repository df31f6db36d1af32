/* Finds the files in which runtimes name their JIT-compiled code, and applies them as the recording goes by. */
#pragma once

#include "readers/perf/recording.h"

struct jit *jit_create(void);
void jit_destroy(struct jit *jit);

/* Before each record, with its time. */
void jit_advance(struct perf_recording *recording, uint64_t time);
/* Whether that would apply anything up to `time`, and when the first thing is due. */
bool jit_has_due(const struct jit *jit, uint64_t time, uint64_t *due);
/* Hands a mapping to the collector, with the names of the code in it. */
void jit_map(struct perf_recording *recording, const struct mapping_event *mapping);
/* These follow the collector's own handling of the event. */
void jit_note_fork(struct perf_recording *recording, int32_t pid, int32_t parent_pid, bool was_running);
void jit_note_exec(struct perf_recording *recording, int32_t pid);
/* Takes the body of a TIME_CONV record. */
void jit_set_cycle_rate(struct jit *jit, struct cursor body);
