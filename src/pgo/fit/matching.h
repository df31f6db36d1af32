/* A profile set against a build: each function's counterpart, and where each of its lines now lies. */
#pragma once

#include "pgo/fit/align.h"
#include "pgo/fit/profile_calls.h"

struct matching {
	struct profile_calls calls;
	struct comparison comparison;
	uint32_t *counterparts;       /* for each of the profile's functions; NO_ID if it has none */
	struct alignment *alignments; /* likewise; empty if it has none */
};

void matching_init(struct matching *matching, const struct fit_subject *subject, const struct call_table *build);
void matching_deinit(struct matching *matching);
/* Gives the profile's locations the lines and names that are sure. The matching no longer describes it afterwards. */
void matching_refit(const struct matching *matching);

static inline bool aligned_line_moves(const struct aligned_line *line)
{
	return line && line->shift && line->is_sure && !line->lost_its_calls;
}
