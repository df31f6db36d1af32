#include "pgo/fit/native_build.h"

#include "objects/code/flow_graph.h"

struct native_call {
	uint32_t location;
	uint32_t callee; /* a part, or NO_ID for an indirect call */
};

static void decode_function(struct native_build *native, uint32_t function)
{
	const struct function_map *map = &native->code.functions;
	struct flow_graph graph = {0};
	uint32_t first = (uint32_t)native->profile->locations.count;
	flow_graph_decode(&graph, native->code.object, map, function);
	vec_each (instruction, &graph.instructions) {
		struct location location = {.offset = program_code_offset(&native->code, instruction->address)};
		uint32_t id = profile_append_location(native->profile, location);
		uint32_t part = graph.blocks.items[instruction->block].part;
		if (native->entries.items[part] == NO_ID)
			native->entries.items[part] = id;
	}
	vec_each (call, &graph.calls)
		if (call->is_indirect || call->callee != NO_ID)
			vec_push(&native->calls, (struct native_call){first + call->instruction, call->callee});
	flow_graph_deinit(&graph);
}

bool native_build_decode(struct native_build *native, struct binaries *binaries, struct error *err)
{
	const struct named_file *file = binaries_named(binaries)->items;
	struct profile *profile = profile_create();
	*native = (struct native_build){.profile = profile};
	struct module module = {.kind = file->kind == NAMED_ELF ? MODULE_FILE : MODULE_PE,
				.path = profile_intern(profile, file->path),
				.build_id = profile_intern(profile, file->build_id),
				.from_recording = true};
	profile_add_module(profile, &module);
	if (!program_code_open(&native->code, binaries, profile, profile->modules.items, err))
		return false;
	const struct function_map *map = &native->code.functions;
	for (size_t i = 0; i < map->parts.count; i++)
		vec_push(&native->entries, NO_ID);
	for (uint32_t i = 0; i < map->parts.count; i++)
		if (map->parts.items[i].function == i && !map->parts.items[i].is_stub)
			decode_function(native, i);
	return true;
}

struct native_listing {
	const struct profile *profile;
	struct call_table *build;
	uint32_t *functions; /* for each of the profile's, its index in `build` */
	bool has_lines;
};

static void add_site(struct native_listing *listing, const struct line *line, enum site_kind kind, uint32_t value)
{
	struct site site = {UNKNOWN_OFFSET, kind, value};
	bool has_line =
		line_offset(line->line, listing->profile->functions.items[line->function].start_line, &site.offset);
	if (has_line || kind == SITE_CALL)
		call_table_add_site(listing->build, listing->functions[line->function], site);
	listing->has_lines |= has_line;
}

static struct listed_function *function_at(const struct native_listing *listing, const struct line *line)
{
	return &listing->build->functions.items[listing->functions[line->function]];
}

static void list_lines(struct native_listing *listing)
{
	for (uint32_t run = 0; run < listing->profile->line_runs.entries.count; run++) {
		size_t count;
		const struct line *lines = profile_lines(listing->profile, &(struct location){.lines = run}, &count);
		for (size_t i = 0; i < count; i++) {
			add_site(listing, &lines[i], lines[i].column ? SITE_COLUMN : SITE_CODE,
				 (uint32_t)lines[i].column);
			if (i)
				add_site(listing, &lines[i], SITE_CALL, function_at(listing, &lines[i - 1])->name);
		}
		if (count)
			function_at(listing, &lines[count - 1])->may_be_called_indirectly = true;
	}
}

static void list_call(struct native_listing *listing, const struct native_build *native, const struct native_call *call)
{
	const struct profile *profile = native->profile;
	size_t count, depth;
	const struct line *site = profile_lines(profile, &profile->locations.items[call->location], &count);
	if (count && call->callee == NO_ID)
		add_site(listing, site, SITE_INDIRECT, INDIRECT_WRITTEN);
	if (!count || call->callee == NO_ID || native->entries.items[call->callee] == NO_ID)
		return;
	const struct line *entry =
		profile_lines(profile, &profile->locations.items[native->entries.items[call->callee]], &depth);
	if (depth)
		add_site(listing, site, SITE_CALL, function_at(listing, &entry[depth - 1])->name);
}

bool native_build_list(const struct native_build *native, enum fit_compiler compiler, struct call_table *build,
		       struct error *err)
{
	const struct profile *profile = native->profile;
	const struct module *module = profile->modules.items;
	const char *path = profile_text(profile, module->path);
	/* A PDB counts a function's lines from its name where it was inlined, and from its brace where it was not. */
	if (module->outcome.symbols && text_equal(module->outcome.symbols, "pdb"))
		return error_set(err, ERR_UNSUPPORTED, "%s has its lines in a PDB, and only DWARF is supported", path);
	if (module->has_pseudo_probes)
		return error_set(err, ERR_UNSUPPORTED, "%s was built with pseudo probes, which are not supported",
				 path);
	AUTO_FREE uint32_t *functions = xcalloc(profile->functions.count, sizeof *functions);
	for (uint32_t i = 0; i < profile->functions.count; i++)
		functions[i] = call_table_add_function(build, list_function(build->names, profile, i, compiler), 0);
	struct native_listing listing = {profile, build, functions, false};
	list_lines(&listing);
	vec_each (call, &native->calls)
		list_call(&listing, native, call);
	call_table_sort(build);
	return listing.has_lines ||
	       error_set(err, ERR_NOT_FOUND,
			 "%s has no lines or no start lines; build it with -g, and for Clang with "
			 "-fdebug-info-for-profiling, or name its debug file's folder with --symbol-path",
			 path);
}

void native_build_close(struct native_build *native)
{
	program_code_close(&native->code);
	profile_destroy(native->profile);
	vec_free(&native->calls);
	vec_free(&native->entries);
}
