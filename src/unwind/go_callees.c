#include "unwind/go_callees.h"

/* A function calls its deferred closures indirectly too. */
static bool is_closure_of(const char *name, const char *parent)
{
	return text_starts_with(name, parent) && name[strlen(parent)] == '.';
}

/* The linker puts the runtime before the packages that use it, and a closure after its function. */
static u64_vec list_callees(const struct go_table *go, const struct go_function *caller, bool calls_exports)
{
	u64_vec entries = {0};
	bool has_main = false, has_other_callbacks = false;
	struct go_function next;
	for (uint64_t at = caller->end; go_table_function(go, at, &next) && next.end > at; at = next.end) {
		bool is_main = text_equal(next.name, "main.main");
		bool is_export = text_starts_with(next.name, "_cgoexp_") || text_equal(next.name, "_cgo_panic");
		has_main |= is_main;
		/* purego enters Go the same way, without cgo. */
		has_other_callbacks |= calls_exports && text_ends_with(next.name, ".callbackWrap");
		if ((calls_exports ? is_export : is_main) || is_closure_of(next.name, caller->name))
			vec_push(&entries, next.entry);
	}
	if (has_other_callbacks || !(has_main || calls_exports))
		entries.count = 0;
	return entries;
}

const u64_vec *go_callees_at(struct go_callees *callees, const struct binary_code *file, uint64_t address)
{
	struct go_function caller;
	struct source_frame frame;
	if (!file->go || !go_table_function(file->go, address, &caller))
		return NULL;
	bool calls_exports = text_equal(caller.name, "runtime.cgocallbackg1");
	/* An inlined function's calls may go anywhere. */
	if (!(calls_exports || text_equal(caller.name, "runtime.main")) ||
	    go_table_frames(file->go, address, &frame, 1) != 1)
		return NULL;
	uint32_t index = pair_map_get(&callees->by_caller, file->number, caller.entry);
	if (index == NO_ID) {
		index = (uint32_t)callees->lists.count;
		pair_map_put(&callees->by_caller, file->number, caller.entry, index);
		vec_push(&callees->lists, list_callees(file->go, &caller, calls_exports));
	}
	return callees->lists.items[index].count ? &callees->lists.items[index] : NULL;
}

void go_callees_deinit(struct go_callees *callees)
{
	vec_each (list, &callees->lists)
		vec_free(list);
	vec_free(&callees->lists);
	pair_map_deinit(&callees->by_caller);
}
