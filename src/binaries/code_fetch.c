#include "binaries/code_fetch.h"

#include "base/os/parallel.h"

struct fetch {
	struct binaries *binaries;
	const struct profile *profile;
	module_refs modules;
};

static void fetch_one(void *context, size_t index, unsigned worker)
{
	const struct fetch *fetch = context;
	(void)worker;
	binaries_code(fetch->binaries, fetch->profile, fetch->modules.items[index]);
}

void code_fetch(struct binaries *binaries, const struct profile *profile, const module_refs *modules)
{
	unsigned searches = binaries_searches_at_once(binaries);
	if (!searches)
		return;
	/* A build's further copies go last, as they would only keep threads waiting for the first one's download. */
	struct fetch fetch = {binaries, profile, {0}};
	module_refs copies = {0};
	struct pair_map seen = {0};
	vec_each (module, modules) {
		bool is_copy = (*module)->build_id && pair_map_get(&seen, 0, (*module)->build_id) != NO_ID;
		vec_push(is_copy ? &copies : &fetch.modules, *module);
		if (!is_copy && (*module)->build_id)
			pair_map_put(&seen, 0, (*module)->build_id, 0);
	}
	vec_append(&fetch.modules, copies.items, copies.count);
	parallel_for(searches, fetch.modules.count, fetch_one, &fetch);
	pair_map_deinit(&seen);
	vec_free(&copies);
	vec_free(&fetch.modules);
}

void code_fetch_needed(struct binaries *binaries, const struct profile *profile, const bool *is_needed)
{
	module_refs modules = {0};
	for (size_t i = 0; i < profile->modules.count; i++)
		if (is_needed[i])
			vec_push(&modules, &profile->modules.items[i]);
	code_fetch(binaries, profile, &modules);
	vec_free(&modules);
}

void code_await_turn(struct binaries *binaries, const struct profile *profile, const struct module *module,
		     struct turn turn)
{
	if (turn.number && !binaries_have_code(binaries, profile, module))
		turn_wait(turn);
}
