/* Linux memory that no file on disk backs, and the code in it: JIT-compiled, or text copied onto huge pages. */
#pragma once

#include "collect/dsos.h"
#include "collect/tasks.h"

enum symbol_reach {
	REACH_UNNAMED_MEMORY, /* executable anonymous memory that has no name yet */
	REACH_MEMORY,         /* any executable anonymous memory */
	REACH_ALL_BUT_FILES,  /* also where nothing is mapped yet */
};

bool is_anonymous_memory(enum module_kind kind, const char *path);

/*
 * Maps a part of anonymous memory around what stays valid in it. The kernel reports it anew whenever it grows or
 * changes mode.
 */
void anonymous_map(struct process *process, const struct dsos *dsos, struct mapping memory, uint64_t start,
		   uint64_t end);
/* Maps those parts of `symbol` that are within reach. */
void anonymous_map_symbol(struct process *process, const struct dsos *dsos, struct mapping symbol,
			  enum symbol_reach reach);
/* Extends a file's mapping down over huge pages that took the place of its text before the recording began. */
void anonymous_reclaim_text(const struct process *process, const struct dsos *dsos, struct mapping_event *file);
