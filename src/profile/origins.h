/*
 * Equal samples are joined at every stage, and some are dropped later. So that the report can still say where the
 * written ones came from, a sample may carry a ring of notes, and joining two samples joins their rings.
 */
#pragma once

#include "profile/profile.h"

enum origin_kind {
	ORIGIN_INPUT,
	ORIGIN_CALLER_RECOVERED,
	ORIGIN_CALLER_FUNCTION_ONLY,
	ORIGIN_CALLER_NOT_RECOVERED,
	ORIGIN_KIND_COUNT,
};

struct sample_origin {
	struct sample_origin *next;
	uint64_t count; /* of the recorded samples that this is true of */
	enum origin_kind kind;
	uint32_t input; /* for ORIGIN_INPUT */
};

/* `ring` may be NULL. */
static inline void sample_join_origins(struct sample *sample, struct sample_origin *ring)
{
	if (!sample->origins) {
		sample->origins = ring;
	} else if (ring) {
		struct sample_origin *next = ring->next;
		ring->next = sample->origins->next;
		sample->origins->next = next;
	}
}

static inline void sample_add_origin(struct sample *sample, struct arena *storage, struct sample_origin origin)
{
	struct sample_origin *copy = arena_copy(storage, &origin, sizeof origin);
	copy->next = copy;
	sample_join_origins(sample, copy);
}

/* NULL after the last. */
static inline const struct sample_origin *origin_after(const struct sample_origin *first,
						       const struct sample_origin *current)
{
	return current->next == first ? NULL : current->next;
}
