/*
 * Clang counts a function's lines from that of its name. A PDB has that line only for inlined functions: a procedure's
 * first line is its opening brace, or its first statement if it has no prologue. So the line is taken from an inlined
 * copy of the same function, or else looked up in the source file.
 */
#include "writers/llvm_start_lines.h"

#include "base/os/file.h"
#include "writers/sample_tree_names.h"
#include "writers/source_text.h"

struct start_line_search {
	const struct profile *profile;
	u64_vec procedures;           /* a file's name above a function's index */
	bool *is_listed;              /* for each function, whether it is among `procedures` */
	struct pair_map inlined_from; /* from a name, file and line of inlined code to that function */
};

static bool is_from_pdb(const struct module *module)
{
	const char *source = module->outcome.symbols;
	return module->kind == MODULE_PE && (source ? text_equal(source, "pdb") : module->pe.pdb_name != 0);
}

static uint64_t file_and_line(const struct function *function, int64_t line)
{
	return (uint64_t)function->filename << 32 | (uint32_t)line;
}

static void note_location(struct start_line_search *search, const struct location *location)
{
	size_t count;
	const struct line *lines = profile_lines(search->profile, location, &count);
	for (size_t i = 0; i < count; i++) {
		uint32_t id = lines[i].function;
		const struct function *function = &search->profile->functions.items[id];
		if (!function->start_line)
			continue;
		if (i + 1 < count) {
			pair_map_put(&search->inlined_from, function->name, file_and_line(function, lines[i].line), id);
		} else if (!search->is_listed[id]) {
			search->is_listed[id] = true;
			vec_push(&search->procedures, (uint64_t)function->filename << 32 | id);
		}
	}
}

/* An inlined function is the same one, and not an overload, if they have a line of code in common. */
static void take_from_inlined_copies(const struct start_line_search *search, int64_t *start_lines)
{
	const struct profile *profile = search->profile;
	vec_each (location, &profile->locations) {
		size_t count;
		const struct line *lines = profile_lines(profile, location, &count);
		if (!count || !lines[count - 1].line || !search->is_listed[lines[count - 1].function])
			continue;
		const struct line *line = &lines[count - 1];
		const struct function *function = &profile->functions.items[line->function];
		uint32_t copy =
			pair_map_get(&search->inlined_from, function->name, file_and_line(function, line->line));
		if (copy != NO_ID)
			start_lines[line->function] = profile->functions.items[copy].start_line;
	}
}

/* Leaves the text empty if the file cannot be read. */
static void read_source(struct source_text *text, const char *path)
{
	byte_vec content = {0};
	struct error ignored;
	if (file_read_all(path, MAX_SOURCE_SIZE, &content, &ignored))
		source_text_init(text, content.items, content.count);
	vec_free(&content);
}

static void take_from_sources(const struct start_line_search *search, int64_t *start_lines)
{
	struct source_text text = {0};
	string_id file = 0;
	vec_each (procedure, &search->procedures) {
		uint32_t id = (uint32_t)*procedure;
		const struct function *function = &search->profile->functions.items[id];
		const char *name = profile_text(search->profile, function->name);
		if (start_lines[id])
			continue;
		if (function->filename != file) {
			file = function->filename;
			source_text_deinit(&text);
			read_source(&text, profile_text(search->profile, file));
		}
		start_lines[id] =
			source_text_find_definition(&text, name_without_scopes(name), (uint64_t)function->start_line);
	}
	source_text_deinit(&text);
}

static void warn_of_unknown(const struct start_line_search *search, const int64_t *start_lines,
			    struct warnings *warnings)
{
	const struct function *example = NULL;
	unsigned count = 0;
	vec_each (procedure, &search->procedures) {
		if (!start_lines[(uint32_t)*procedure] && !count++)
			example = &search->profile->functions.items[(uint32_t)*procedure];
	}
	if (example)
		warning_add(
			warnings,
			"the definition of %u function%s was not found, such as %s in %s; a PDB lacks the line of a "
			"function's name, so Clang may apply counts to the wrong lines; convert where the sources are",
			count, plural(count), profile_text(search->profile, example->name),
			profile_text(search->profile, example->filename));
}

int64_t *llvm_start_lines(const struct profile *profile, const struct write_request *request)
{
	int64_t *start_lines = xcalloc(profile->functions.count, sizeof *start_lines);
	struct start_line_search search = {profile, .is_listed = xcalloc(profile->functions.count, sizeof(bool))};
	vec_each (location, &profile->locations)
		if (location->module != NO_ID && request->is_program[location->module] &&
		    is_from_pdb(&profile->modules.items[location->module]))
			note_location(&search, location);
	if (search.procedures.count) {
		vec_sort_by_key(&search.procedures);
		take_from_inlined_copies(&search, start_lines);
		take_from_sources(&search, start_lines);
		warn_of_unknown(&search, start_lines, request->warnings);
	}
	vec_free(&search.procedures);
	free(search.is_listed);
	pair_map_deinit(&search.inlined_from);
	return start_lines;
}
