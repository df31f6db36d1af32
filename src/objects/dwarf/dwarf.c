#include "objects/dwarf/dwarf.h"

#include "base/build_id.h"
#include "base/hash.h"
#include "base/os/thread.h"
#include "objects/dwarf/scopes.h"
#include "objects/dwarf/split.h"
#include "objects/dwarf/unit_index.h"

/* Only one problem is told: the first in this order, and then by unit, so that it does not depend on threads. */
enum problem_kind { PROBLEM_SUPPLEMENT, PROBLEM_SPLIT_UNIT, PROBLEM_DAMAGE, PROBLEM_DEPTH };

struct dwarf_source {
	const char *path;
	struct debug_sections sections, supplement_sections;
	struct object *supplement; /* or NULL */
	struct dwarf_file_finder finder;
	range_vec code;
	uint64_t shift; /* from an address that is asked for to the DWARF's, modulo 2^64 */
	struct unit_index index;
	struct split_packages packages;

	struct mutex lock; /* guards the rest */
	VEC(struct debug_reader *) idle_readers;
	char *problem;
	uint64_t problem_rank;
};

/* Takes over `text`. */
static void note_problem(struct dwarf_source *source, enum problem_kind kind, uint32_t unit, char *text)
{
	uint64_t rank = (uint64_t)kind << 32 | unit;
	mutex_lock(&source->lock);
	if (!source->problem || rank < source->problem_rank) {
		free(source->problem);
		source->problem = text;
		source->problem_rank = rank;
	} else {
		free(text);
	}
	mutex_unlock(&source->lock);
}

static void note_damage(struct dwarf_source *source)
{
	note_problem(source, PROBLEM_DAMAGE, 0,
		     text_format("some of the DWARF in %s is damaged; pass a sound copy with --binary", source->path));
}

static struct debug_reader *take_reader(struct dwarf_source *source)
{
	mutex_lock(&source->lock);
	struct debug_reader *reader =
		source->idle_readers.count ? source->idle_readers.items[--source->idle_readers.count] : NULL;
	mutex_unlock(&source->lock);
	return reader ? reader
		      : debug_reader_open(&source->sections, source->supplement ? &source->supplement_sections : NULL);
}

static void return_reader(struct dwarf_source *source, struct debug_reader *reader)
{
	mutex_lock(&source->lock);
	vec_push(&source->idle_readers, reader);
	mutex_unlock(&source->lock);
}

/* The id that a file states for its supplement, or a supplement for itself, for the caller to free; or NULL. */
static char *read_supplement_link(const struct object *file, const char **path)
{
	const struct object_section *gnu = object_section(file, ".gnu_debugaltlink");
	const struct object_section *link = gnu ? gnu : object_section(file, ".debug_sup");
	if (!link)
		return NULL;
	struct cursor bytes = link->data;
	cursor_skip(&bytes, gnu ? 0 : 3); /* version, is_supplementary */
	*path = cursor_string(&bytes);
	struct cursor id = cursor_split(&bytes, gnu ? cursor_left(&bytes) : cursor_uleb(&bytes));
	return text_hex(id.data, id.size);
}

/* A DWARF 5 supplement states a checksum, where dwz's older kind has a build id. */
static bool supplement_has_id(const struct object *supplement, const char *id)
{
	const char *path = "";
	AUTO_FREE char *stated = read_supplement_link(supplement, &path);
	return build_id_matches(BUILD_ID_ELF, id, stated && !*path ? stated : supplement->build_id);
}

struct supplement_search {
	const char *id;
	struct object *found;
};

static bool accept_supplement(void *context, struct object *candidate)
{
	struct supplement_search *search = context;
	if (supplement_has_id(candidate, search->id))
		search->found = candidate;
	else
		object_close(candidate);
	return search->found != NULL;
}

static struct object *find_supplement(struct dwarf_file_finder finder, const char *path, const char *id)
{
	struct supplement_search search = {id, NULL};
	finder.find(finder.context,
		    &(struct dwarf_file_request){DWARF_SUPPLEMENT, path, NULL, id, accept_supplement, &search});
	return search.found;
}

void dwarf_look_for_supplement(const struct object *object, struct dwarf_file_finder finder)
{
	const char *path = "";
	AUTO_FREE char *id = read_supplement_link(object, &path);
	if (id)
		object_close(find_supplement(finder, path, id));
}

static void open_supplement(struct dwarf_source *source, const struct object *object, unsigned jobs)
{
	const char *path = "";
	AUTO_FREE char *id = read_supplement_link(object, &path);
	if (!id)
		return;
	struct object *found = find_supplement(source->finder, path, id);
	struct error ignored;
	if (found && debug_reader_load(&source->supplement_sections, found, "", jobs, &ignored)) {
		source->supplement = found;
		return;
	}
	object_close(found);
	note_problem(source, PROBLEM_SUPPLEMENT, 0,
		     text_format("no usable copy of the dwz file %s (id %s) was found, so inlined calls are missing; "
				 "name its folder with --symbol-path",
				 path, id));
}

static void find_code(struct dwarf_source *source, const struct object *object, uint64_t text_address)
{
	vec_each (section, &object->sections)
		if (section->is_code && section->size)
			vec_push(&source->code,
				 (struct address_range){section->address, section->address + section->size});
	vec_sort_by_key(&source->code);
	if (object->is_relocatable && source->code.count)
		source->shift = source->code.items[0].start - text_address;
}

static bool has_split_units(const struct dwarf_source *source)
{
	vec_each (unit, &source->index.units)
		if (unit->split_name)
			return true;
	return false;
}

static bool load(struct dwarf_source *source, const struct object *object, unsigned jobs, struct error *err)
{
	if (!debug_reader_load(&source->sections, object, "", jobs, err))
		return false;
	open_supplement(source, object, jobs);
	struct debug_reader *reader = take_reader(source);
	if (!reader)
		return error_set(err, ERR_CORRUPT, "%s: unreadable DWARF: %s", object->path, dwarf_errmsg(-1));
	if (!unit_index_build(&source->index, reader, &source->code))
		note_damage(source);
	return_reader(source, reader);
	if (has_split_units(source))
		split_packages_open(&source->packages, &source->finder, jobs);
	return true;
}

struct dwarf_source *dwarf_source_open(const struct object *object, struct dwarf_file_finder finder,
				       uint64_t text_address, struct debug_sections preloaded, unsigned jobs,
				       struct error *err)
{
	struct dwarf_source *source = xcalloc(1, sizeof *source);
	source->sections = preloaded;
	source->path = object->path;
	source->finder = finder;
	mutex_init(&source->lock);
	find_code(source, object, text_address);
	if (load(source, object, jobs, err))
		return source;
	dwarf_source_close(source);
	return NULL;
}

static bool answer_unit(struct unit_query *query, struct frame_batch *batch)
{
	size_t first = batch->frames.count;
	bool is_sound = scopes_answer(query, batch);
	uint8_t gcc_version = unit_gcc_version(query->reader, &query->entry);
	for (size_t i = first; i < batch->frames.count; i++)
		batch->frames.items[i].gcc_version = gcc_version;
	return is_sound;
}

/* `query` comes with its reader, line table and hits. */
static void resolve_unit(struct dwarf_source *source, uint32_t id, struct unit_query query, struct frame_batch *batch)
{
	query.unit = source->index.units.items[id];
	if (!line_table_read(query.lines, &source->sections, &query.unit))
		note_damage(source);
	struct split_unit split = {0};
	if (query.unit.split_name && split_unit_open(&split, &source->packages, &source->finder, &query.unit)) {
		query.reader = split.reader;
		query.entry = split.entry;
		unit_enter_split(&query.unit, &split.sections);
	} else if (query.unit.split_name) {
		note_problem(
			source, PROBLEM_SPLIT_UNIT, id,
			text_format("no matching copy of the split DWARF file %s was found, so inlined calls and start "
				    "lines are missing; name the folder of the .dwo or .dwp files with --symbol-path",
				    query.unit.split_name));
	}
	if ((!split.reader && !dwarf_offdie(query.reader->dwarf, query.unit.entry_offset, &query.entry)) ||
	    !answer_unit(&query, batch))
		note_damage(source);
	if (query.is_too_deep)
		note_problem(source, PROBLEM_DEPTH, 0, text_format(TOO_DEEP_FORMAT, source->path, MAX_INLINE_DEPTH));
	split_unit_close(&split);
}

/* A unit's code may lie in many places. Gives the unit above the index of each open address, sorted. */
static u64_vec group_by_unit(const struct dwarf_source *source, const struct frame_batch *batch)
{
	u64_vec keys = {0};
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t unit = frame_batch_wants_dwarf(batch, i)
					? unit_index_find(&source->index, batch->addresses[i] + source->shift)
					: NO_ID;
		if (unit != NO_ID)
			vec_push(&keys, (uint64_t)unit << 32 | i);
	}
	vec_sort_by_key(&keys);
	return keys;
}

void dwarf_source_resolve(struct dwarf_source *source, struct frame_batch *batch)
{
	struct debug_reader *reader = require_memory(take_reader(source)); /* the same sections opened before */
	u64_vec keys = group_by_unit(source, batch);
	struct line_table lines = {0};
	VEC(struct unit_hit) hits = {0};
	for (size_t next = 0; next < keys.count;) {
		uint32_t unit = (uint32_t)(keys.items[next] >> 32);
		for (hits.count = 0; next < keys.count && keys.items[next] >> 32 == unit; next++) {
			uint32_t index = (uint32_t)keys.items[next];
			vec_push(&hits, (struct unit_hit){.address = batch->addresses[index] + source->shift,
							  .batch_index = index});
		}
		struct unit_query query = {
			.reader = reader, .lines = &lines, .hits = hits.items, .hit_count = hits.count};
		resolve_unit(source, unit, query, batch);
	}
	vec_free(&hits);
	line_table_deinit(&lines);
	vec_free(&keys);
	return_reader(source, reader);
}

const char *dwarf_source_problem(const struct dwarf_source *source)
{
	return source->problem;
}

void dwarf_source_close(struct dwarf_source *source)
{
	if (!source)
		return;
	vec_each (reader, &source->idle_readers)
		debug_reader_close(*reader);
	vec_free(&source->idle_readers);
	split_packages_deinit(&source->packages);
	unit_index_deinit(&source->index);
	vec_free(&source->code);
	debug_sections_deinit(&source->sections);
	debug_sections_deinit(&source->supplement_sections);
	object_close(source->supplement);
	mutex_deinit(&source->lock);
	free(source->problem);
	free(source);
}
