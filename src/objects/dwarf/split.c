#include "objects/dwarf/split.h"

struct package_search {
	struct split_packages *packages;
	unsigned jobs;
};

static bool has_package(const struct split_packages *packages, const struct object *file)
{
	vec_each (known, &packages->list)
		if (files_are_same(known->file->path, file->path))
			return true;
	return false;
}

/* Any package may be of another build, so all are kept. A damaged one is passed over: its units are reported missing.
 */
static bool accept_package(void *context, struct object *file)
{
	const struct package_search *search = context;
	const struct object_section *index = object_section(file, ".debug_cu_index");
	struct split_package package = {.file = file};
	struct error ignored;
	if (index && !has_package(search->packages, file) &&
	    debug_sections_load(&package.sections, file, ".dwo", search->jobs, &ignored)) {
		package.index = index->data;
		vec_push(&search->packages->list, package);
	} else {
		debug_sections_deinit(&package.sections);
		object_close(file);
	}
	return false;
}

void split_packages_open(struct split_packages *packages, const struct dwarf_file_finder *finder, unsigned jobs)
{
	struct package_search search = {packages, jobs};
	finder->find(finder->context,
		     &(struct dwarf_file_request){DWARF_PACKAGE, .accept = accept_package, .context = &search});
}

void split_packages_deinit(struct split_packages *packages)
{
	vec_each (package, &packages->list) {
		debug_sections_deinit(&package->sections);
		object_close(package->file);
	}
	vec_free(&packages->list);
}

/* The unit's row in a package's tables, counted from 1, or 0. */
static uint32_t find_row(struct cursor ids, struct cursor rows, uint32_t slot_count, uint64_t id)
{
	uint64_t mask = slot_count - 1U, slot = id & mask;
	for (uint32_t tries = 0; tries < slot_count; tries++, slot = (slot + ((id >> 32 & mask) | 1)) & mask) {
		cursor_seek(&ids, slot * 8);
		cursor_seek(&rows, slot * 4);
		uint32_t row = cursor_u32(&rows);
		if (!row || cursor_u64(&ids) == id)
			return row;
	}
	return 0;
}

static enum section_id section_of_column(uint32_t column, bool is_dwarf_5)
{
	switch (column) {
	case DW_SECT_INFO:
		return SECTION_INFO;
	case DW_SECT_ABBREV:
		return SECTION_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return SECTION_STR_OFFSETS;
	case DW_SECT_RNGLISTS:
		return is_dwarf_5 ? SECTION_RNGLISTS : SECTION_COUNT;
	default:
		return SECTION_COUNT;
	}
}

/* Cuts one unit's parts out of a package. Together they are what its .dwo file held, which any libdw reads. */
static bool slice_package(const struct split_package *package, uint64_t id, struct debug_sections *sections)
{
	struct cursor index = package->index;
	bool is_dwarf_5 = cursor_u16(&index) == 5;
	cursor_skip(&index, 2);
	uint32_t column_count = cursor_u32(&index);
	uint32_t unit_count = cursor_u32(&index);
	uint32_t slot_count = cursor_u32(&index);
	uint64_t row_size = (uint64_t)column_count * 4;
	struct cursor ids = cursor_split_array(&index, slot_count, 8);
	struct cursor rows = cursor_split_array(&index, slot_count, 4);
	struct cursor columns = cursor_split(&index, row_size);
	struct cursor offsets = cursor_split_array(&index, unit_count, row_size);
	struct cursor sizes = cursor_split_array(&index, unit_count, row_size);
	uint32_t row = index.failed ? 0 : find_row(ids, rows, slot_count, id);
	if (!row || row > unit_count)
		return false;
	cursor_seek(&offsets, (row - 1) * row_size);
	cursor_seek(&sizes, (row - 1) * row_size);
	memcpy(sections->data, package->sections.data, sizeof sections->data);
	while (cursor_left(&columns)) {
		enum section_id section = section_of_column(cursor_u32(&columns), is_dwarf_5);
		uint32_t offset = cursor_u32(&offsets);
		uint32_t size = cursor_u32(&sizes);
		if (section != SECTION_COUNT)
			sections->data[section] = cursor_range(package->sections.data[section], offset, size);
	}
	debug_sections_make_image(sections, NULL);
	return true;
}

static bool find_entry(struct split_unit *split, uint64_t id)
{
	split->reader = debug_reader_open(&split->sections, NULL);
	if (!split->reader)
		return false;
	Dwarf_CU *unit = NULL;
	while (dwarf_get_units(split->reader->dwarf, unit, &unit, NULL, NULL, &split->entry, NULL) == 0)
		if (dwarf_tag(&split->entry) == DW_TAG_compile_unit && unit_split_id(&split->entry) == id)
			return true;
	return false;
}

struct unit_search {
	struct split_unit *split;
	uint64_t id;
};

static bool accept_unit(void *context, struct object *file)
{
	const struct unit_search *search = context;
	struct split_unit *split = search->split;
	struct error ignored;
	split->file = file;
	if (debug_reader_load(&split->sections, file, ".dwo", 1, &ignored) && find_entry(split, search->id))
		return true;
	split_unit_close(split);
	return false;
}

bool split_unit_open(struct split_unit *split, const struct split_packages *packages,
		     const struct dwarf_file_finder *finder, const struct unit *skeleton)
{
	*split = (struct split_unit){0};
	struct unit_search search = {split, skeleton->split_id};
	vec_each (package, &packages->list) {
		if (slice_package(package, search.id, &split->sections) && find_entry(split, search.id))
			return true;
		split_unit_close(split);
	}
	finder->find(finder->context,
		     &(struct dwarf_file_request){DWARF_SPLIT_UNIT, skeleton->split_name, skeleton->directory,
						  .accept = accept_unit, .context = &search});
	return split->reader != NULL;
}

void split_unit_close(struct split_unit *split)
{
	debug_reader_close(split->reader);
	debug_sections_deinit(&split->sections);
	object_close(split->file);
	*split = (struct split_unit){0};
}
