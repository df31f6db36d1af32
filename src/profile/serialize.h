/*
 * A profile as bytes, for another process of the same build to go on with. Unlike pprof, this keeps all that later
 * stages use, such as the counts of recorded samples, their origins and the branch counts. Attachments are left out.
 */
#pragma once

#include "base/codec.h"
#include "profile/profile.h"

/* Where the things go that a profile only points to. */
struct serialize_context {
	struct arena *storage;
	uint32_t first_input, input_count; /* origins that are read refer to these */
};

/*
 * Writes the profile, or fills a new one. That must then be validated, and has no indexes, so it is good only as the
 * source of profile_merge or profile_copy.
 */
void profile_serialize(struct codec *c, struct profile *profile, const struct serialize_context *context);
