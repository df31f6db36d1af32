/* Takes frames from their sources to the profile. Workers copy and demangle; one thread then stores the results. */
#pragma once

#include "binaries/source.h"
#include "profile/profile.h"

/* One worker's strings. A zeroed pool is empty. */
struct name_pool {
	struct intern_table strings;
	VEC(struct pooled_name {
		uint32_t demangled; /* NO_ID until tried; the string itself if it is not mangled */
		string_id stored;   /* in the profile, or NO_ID */
	}) names;
};

/* A source_frame with its strings in a pool. */
struct named_frame {
	uint32_t name, system_name, file;
	uint32_t line, column, discriminator, start_line;
	uint8_t gcc_version;
	bool is_go_wrapper;
};

/* `frame` has at least one of its names. */
struct named_frame name_pool_add(struct name_pool *pool, const struct source_frame *frame, bool should_demangle);
void name_pool_deinit(struct name_pool *pool);

/* What a location lacks. */
enum location_need { NEEDS_NOTHING, NEEDS_START_LINES, NEEDS_LINES, NEEDS_NAMES };
enum location_need location_need_of(const struct profile *profile, const struct location *location);

/* Gives a location whatever `frames` add to what it has. Only a verified file may overrule names that it has. */
void location_improve(struct profile *profile, uint32_t location, struct name_pool *pool,
		      const struct named_frame *frames, size_t count, bool is_verified, bool renews_lines);
