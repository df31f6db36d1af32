#include "objects/pe/pe_file.h"

#include "base/build_id.h"
#include "base/machine.h"

enum { SIGNATURE_POINTER = 60, MAGIC_PE32 = 0x10b, MAGIC_PE32_PLUS = 0x20b };
enum { DIRECTORY_EXPORTS = 0, DIRECTORY_IMPORTS = 1, DIRECTORY_EXCEPTIONS = 3, DIRECTORY_DEBUG = 6 };
enum { SECTION_HEADER_SIZE = 40, SYMBOL_SIZE = 18, DEBUG_ENTRY_SIZE = 28, SHORT_NAME_SIZE = 8 };
enum { DEBUG_CODEVIEW = 2, GUID_SIZE = 16, PORTABLE_PDB_VERSION = 0x504d };
/* Far above what linkers make. Lookups walk these lists. */
enum { MAX_SECTIONS = 1024, MAX_DEBUG_ENTRIES = 256 };

bool pe_probe(struct cursor head)
{
	return cursor_starts_with(head, "MZ", 2);
}

static uint32_t u32_at(struct cursor bytes, uint64_t offset)
{
	cursor_seek(&bytes, offset);
	return cursor_u32(&bytes);
}

const struct pe_section *pe_file_section_at(const struct pe_file *file, uint32_t rva)
{
	vec_each (section, &file->sections)
		if (rva >= section->rva && rva - section->rva < section->data.size)
			return section;
	return NULL;
}

struct cursor pe_file_bytes_at(const struct pe_file *file, uint32_t rva)
{
	const struct pe_section *section = pe_file_section_at(file, rva);
	if (!section)
		return cursor_at(cursor_over(NULL, 0), 1);
	uint32_t offset = rva - section->rva;
	return cursor_range(section->data, offset, section->data.size - offset);
}

/* From COFF's string table; "" if it is not there. */
static const char *string_at(const struct pe_file *file, uint64_t offset)
{
	struct cursor text = cursor_at(file->strings, offset);
	return cursor_string(&text);
}

static void find_symbols(struct pe_file *file, struct cursor bytes, uint32_t offset, uint32_t count)
{
	file->symbols = file->strings = cursor_over(NULL, 0);
	cursor_seek(&bytes, offset);
	struct cursor symbols = cursor_split_array(&bytes, count, SYMBOL_SIZE);
	if (!offset || symbols.failed)
		return;
	file->symbols = symbols;
	file->strings = cursor_range(bytes, bytes.pos, u32_at(bytes, bytes.pos));
}

static const char *section_name(struct pe_file *file, const char *stored)
{
	const char *name = arena_strndup(&file->names, stored, strnlen(stored, SHORT_NAME_SIZE));
	uint64_t offset;
	return *name == '/' && text_to_u64(name + 1, &offset) ? string_at(file, offset) : name;
}

static bool read_sections(struct pe_file *file, struct cursor bytes, struct cursor headers, struct error *err)
{
	while (cursor_left(&headers)) {
		struct cursor header = cursor_split(&headers, SECTION_HEADER_SIZE);
		struct pe_section section = {.name = section_name(file, (const char *)header.data),
					     .virtual_size = u32_at(header, 8),
					     .rva = u32_at(header, 12),
					     .flags = u32_at(header, 36)};
		uint32_t stored_size = u32_at(header, 16);
		if (!section.virtual_size)
			section.virtual_size = stored_size;
		uint32_t offset = u32_at(header, 20);
		section.data = cursor_range(bytes, offset, offset ? MIN(stored_size, section.virtual_size) : 0);
		if (section.data.failed || section.virtual_size > UINT32_MAX - section.rva)
			return error_set(err, ERR_CORRUPT, "section %zu is cut short", file->sections.count + 1);
		vec_push(&file->sections, section);
	}
	return true;
}

static void read_pdb_link(struct pe_file *file, struct cursor bytes, struct pe_directory debug)
{
	struct cursor entries = pe_file_bytes_at(file, debug.rva);
	for (uint32_t i = 0; i < debug.size / DEBUG_ENTRY_SIZE && i < MAX_DEBUG_ENTRIES; i++) {
		struct cursor entry = cursor_split(&entries, DEBUG_ENTRY_SIZE);
		struct cursor record = cursor_range(bytes, u32_at(entry, 24), u32_at(entry, 16));
		if (u32_at(entry, 12) != DEBUG_CODEVIEW || !cursor_starts_with(record, "RSDS", 4))
			continue;
		cursor_skip(&record, 4);
		const uint8_t *guid = cursor_take(&record, GUID_SIZE);
		uint32_t age = cursor_u32(&record);
		if (!guid || record.failed)
			continue;
		file->build_id = build_id_of_pdb(guid, age);
		file->pdb_path = xstrdup(cursor_string(&record));
		file->has_portable_pdb = u32_at(entry, 8) >> 16 == PORTABLE_PDB_VERSION;
		return;
	}
	file->build_id = xstrdup("");
	file->pdb_path = xstrdup("");
}

/* `table` opens with the count. */
static struct pe_directory directory(struct cursor table, uint32_t index)
{
	if (index >= cursor_u32(&table))
		return (struct pe_directory){0};
	cursor_skip(&table, (uint64_t)index * 8);
	uint32_t rva = cursor_u32(&table);
	return (struct pe_directory){rva, rva ? cursor_u32(&table) : 0};
}

static bool read_headers(struct pe_file *file, struct error *err)
{
	struct cursor bytes = cursor_over(file->mapping.data, file->mapping.size);
	struct cursor header = cursor_at(bytes, u32_at(bytes, SIGNATURE_POINTER));
	if (!pe_probe(bytes) || !cursor_starts_with(header, "PE\0\0", 4))
		return error_set(err, ERR_UNSUPPORTED, "not a Windows executable or library");
	cursor_skip(&header, 4);
	file->machine = machine_from_pe(cursor_u16(&header));
	uint16_t section_count = cursor_u16(&header);
	file->timestamp = cursor_u32(&header);
	uint32_t symbols_offset = cursor_u32(&header);
	find_symbols(file, bytes, symbols_offset, cursor_u32(&header));
	uint16_t optional_size = cursor_u16(&header);
	cursor_skip(&header, 2);
	struct cursor optional = cursor_split(&header, optional_size);
	struct cursor sections = cursor_split_array(&header, section_count, SECTION_HEADER_SIZE);

	uint16_t magic = cursor_u16(&optional);
	bool is_64_bit = file->is_64_bit = magic == MAGIC_PE32_PLUS;
	cursor_seek(&optional, is_64_bit ? 24 : 28);
	file->preferred_base = cursor_word(&optional, is_64_bit ? 8 : 4);
	file->image_size = u32_at(optional, 56);
	file->checksum = u32_at(optional, 64);
	cursor_seek(&optional, is_64_bit ? 108 : 92);
	if (header.failed || optional.failed || (!is_64_bit && magic != MAGIC_PE32) || section_count > MAX_SECTIONS ||
	    file->preferred_base > UINT64_MAX - UINT32_MAX)
		return error_set(err, ERR_CORRUPT, "the PE headers are damaged or cut short");
	if (!read_sections(file, bytes, sections, err))
		return false;
	file->exports = directory(optional, DIRECTORY_EXPORTS);
	file->imports = directory(optional, DIRECTORY_IMPORTS);
	file->exceptions = directory(optional, DIRECTORY_EXCEPTIONS);
	read_pdb_link(file, bytes, directory(optional, DIRECTORY_DEBUG));
	return true;
}

struct pe_file *pe_file_open(const char *path, struct error *err)
{
	struct pe_file *file = xcalloc(1, sizeof *file);
	file->path = xstrdup(path);
	if (file_map(path, &file->mapping, err) && (read_headers(file, err) || error_prefix(err, "%s", path)))
		return file;
	pe_file_close(file);
	return NULL;
}

void pe_file_close(struct pe_file *file)
{
	if (!file)
		return;
	file_unmap(&file->mapping);
	vec_free(&file->sections);
	arena_deinit(&file->names);
	free(file->build_id);
	free(file->pdb_path);
	free(file->path);
	free(file);
}
