#include "pgo/go_libraries.h"

enum { USED_BY_CHOSEN = 1, USED_BY_OTHER = 2 };

static uint8_t users_on_stack(const struct profile *profile, const struct sample *sample, const bool *is_go,
			      const bool *is_chosen)
{
	uint8_t users = 0;
	for (uint32_t i = 0; i < sample->depth; i++) {
		uint32_t id = profile->locations.items[sample->frames[i]].module;
		if (id != NO_ID && is_chosen[id])
			users |= USED_BY_CHOSEN;
		else if (id != NO_ID && is_go[id] && profile->modules.items[id].is_program)
			users |= USED_BY_OTHER;
	}
	return users;
}

void pgo_add_go_libraries(const struct profile *profile, const bool *is_go, bool *is_chosen, bool *is_shared)
{
	bool has_library = false, has_executable = false;
	for (size_t i = 0; i < profile->modules.count; i++) {
		has_library |= is_go[i] && !profile->modules.items[i].is_program;
		has_executable |= is_chosen[i] && profile->modules.items[i].is_program;
	}
	if (!has_library)
		return;
	AUTO_FREE uint8_t *users = xcalloc(profile->modules.count, sizeof *users);
	vec_each (sample, &profile->samples) {
		uint8_t found = users_on_stack(profile, sample, is_go, is_chosen);
		for (uint32_t i = 0; i < sample->depth; i++) {
			uint32_t id = profile->locations.items[sample->frames[i]].module;
			if (id != NO_ID)
				users[id] |= found;
		}
	}
	for (size_t i = 0; i < profile->modules.count; i++) {
		if (!is_go[i] || profile->modules.items[i].is_program || !(users[i] & USED_BY_CHOSEN))
			continue;
		is_chosen[i] = true;
		/* A profile for a library alone takes its samples from every program. */
		is_shared[i] = has_executable && (users[i] & USED_BY_OTHER);
	}
}
