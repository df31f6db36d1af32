#include "objects/dwarf/split.h"

static void open_package(struct split_finder *finder, const char *path, unsigned jobs)
{
	struct file_status status = file_status_of(path);
	vec_each (known, &finder->packages) {
		if (known->file->status.device == status.device && known->file->status.inode == status.inode)
			return;
	}
	struct error ignored; /* the units that stay unfound are reported */
	struct split_package package = {.file = elf_file_open(path, &ignored)};
	if (!package.file)
		return;
	const struct elf_section *index = elf_file_section(package.file, ".debug_cu_index");
	if (index && debug_sections_from_elf(&package.sections, package.file, ".dwo", jobs, &ignored)) {
		package.index = index->data;
		vec_push(&finder->packages, package);
		return;
	}
	debug_sections_deinit(&package.sections);
	elf_file_close(package.file);
}

void split_finder_init(struct split_finder *finder, const text_vec *binaries, const text_vec *folders, unsigned jobs)
{
	*finder = (struct split_finder){0};
	vec_each (binary, binaries)
		vec_push(&finder->folders, path_directory(*binary));
	vec_each (folder, folders)
		vec_push(&finder->folders, xstrdup(*folder));
	vec_each (folder, &finder->folders) {
		vec_each (binary, binaries) {
			AUTO_FREE char *path = text_format("%s/%s.dwp", *folder, path_base_name(*binary));
			open_package(finder, path, jobs);
		}
	}
}

void split_finder_deinit(struct split_finder *finder)
{
	vec_each (package, &finder->packages) {
		debug_sections_deinit(&package->sections);
		elf_file_close(package->file);
	}
	vec_free(&finder->packages);
	string_list_deinit(&finder->folders);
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

static bool try_file(struct split_unit *split, const char *folder, const char *name, uint64_t id)
{
	AUTO_FREE char *path = folder && name[0] != '/' ? path_join(folder, name) : xstrdup(name);
	struct error ignored;
	split->file = elf_file_open(path, &ignored);
	if (split->file && debug_reader_load(&split->sections, split->file, ".dwo", 1, &ignored) &&
	    find_entry(split, id))
		return true;
	split_unit_close(split);
	return false;
}

bool split_unit_open(struct split_unit *split, const struct split_finder *finder, const struct unit *skeleton)
{
	*split = (struct split_unit){0};
	const char *name = skeleton->split_name;
	uint64_t id = skeleton->split_id;
	vec_each (package, &finder->packages) {
		if (slice_package(package, id, &split->sections) && find_entry(split, id))
			return true;
		split_unit_close(split);
	}
	if (try_file(split, skeleton->directory, name, id))
		return true;
	vec_each (folder, &finder->folders) {
		if (try_file(split, *folder, name, id) || try_file(split, *folder, path_base_name(name), id))
			return true;
	}
	return false;
}

void split_unit_close(struct split_unit *split)
{
	debug_reader_close(split->reader);
	debug_sections_deinit(&split->sections);
	if (split->file)
		elf_file_close(split->file);
	*split = (struct split_unit){0};
}
