/*
 * Lists the functions of what Clang or GCC built. Each instruction becomes a location in a profile of its own, which
 * the caller symbolizes between the two steps, so that names and lines come about as they did for the old build.
 */
#pragma once

#include "binaries/program_code.h"
#include "pgo/fit/names.h"

struct native_build {
	struct profile *profile;
	struct program_code code;
	VEC(struct native_call) calls;
	u32_vec entries; /* for each part of the code, its first location or NO_ID */
};

/* `binaries` has the build as its one named file. Close `native` either way. */
bool native_build_decode(struct native_build *native, struct binaries *binaries, struct error *err);
bool native_build_list(const struct native_build *native, enum fit_compiler compiler, struct call_table *build,
		       struct error *err);
void native_build_close(struct native_build *native);
