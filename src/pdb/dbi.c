/* The DBI stream: modules, sections, and which module each piece of the image came from. */
#include "pdb/streams.h"

enum { SLOT_OMAP_TO_SOURCE = 3, SLOT_OMAP_FROM_SOURCE, SLOT_SECTIONS, SLOT_ORIGINAL_SECTIONS = 10 };
enum { HEADER_SIZE = 64, SECTION_HEADER_SIZE = 40, SECTION_MAP_ENTRY_SIZE = 20, SECTION_ALIGNMENT = 0x1000 };
enum { COFF_CODE = 0x20, COFF_EXECUTABLE = 0x20000000, MAP_EXECUTABLE = 4, MAX_MODULES = 0x10000 };
#define CONTRIBUTIONS_V1 0xf12eba2dU
#define CONTRIBUTIONS_V2 0xf13151e4U
#define OMAP_NOWHERE 0x80000000U

static bool read_modules(struct pdb *pdb, struct cursor list)
{
	/* Each stream may belong to one module only. Otherwise a small file could make us parse one stream thousands of
	 * times. */
	AUTO_FREE bool *is_taken = xcalloc(STREAM_ABSENT + 1, sizeof *is_taken);
	pdb->facts.has_only_publics = true;
	while (cursor_left(&list) && pdb->modules.count < MAX_MODULES) {
		cursor_skip(&list, 34);
		struct pdb_module_entry module = {.stream = cursor_u16(&list)};
		module.symbols_size = cursor_u32(&list);
		module.old_lines_size = cursor_u32(&list);
		module.lines_size = cursor_u32(&list);
		cursor_skip(&list, 16);
		module.name = cursor_string(&list);
		cursor_string(&list);
		cv_skip_padding(&list);
		if (module.stream != STREAM_ABSENT && is_taken[module.stream])
			return false;
		is_taken[module.stream] = true;
		if (module.stream != STREAM_ABSENT && module.lines_size)
			pdb->facts.has_only_publics = false;
		vec_push(&pdb->modules, module);
	}
	return !list.failed;
}

static bool read_contributions(struct pdb *pdb, struct cursor list)
{
	if (!list.size)
		return true;
	uint32_t version = cursor_u32(&list);
	if (version != CONTRIBUTIONS_V1 && version != CONTRIBUTIONS_V2)
		return false;
	while (cursor_left(&list)) {
		struct cursor entry = cursor_split(&list, version == CONTRIBUTIONS_V1 ? 28 : 32);
		uint16_t section = cursor_u16(&entry);
		cursor_skip(&entry, 2);
		uint32_t offset = cursor_u32(&entry), size = cursor_u32(&entry), rva;
		cursor_skip(&entry, 4);
		uint16_t module = cursor_u16(&entry);
		if (pdb_rva_of(pdb, section, offset, &rva) && pdb->sections.items[section - 1].is_code)
			vec_push(&pdb->contributions, (struct pdb_span){rva, size, module});
	}
	spans_sort(&pdb->contributions);
	return !list.failed;
}

static void read_section_headers(struct pdb *pdb, struct cursor headers)
{
	while (cursor_left(&headers) >= SECTION_HEADER_SIZE && pdb->sections.count < UINT16_MAX) {
		cursor_skip(&headers, 8);
		struct pdb_section section = {.size = cursor_u32(&headers)};
		section.rva = cursor_u32(&headers);
		cursor_skip(&headers, 20);
		section.is_code = cursor_u32(&headers) & (COFF_CODE | COFF_EXECUTABLE);
		vec_push(&pdb->sections, section);
	}
}

/* Places the sections as a linker does by default, and returns their end. */
static uint32_t lay_out_sections(struct pdb *pdb, struct cursor map)
{
	uint16_t count = cursor_u16(&map);
	cursor_skip(&map, 2);
	uint64_t end = SECTION_ALIGNMENT;
	while (pdb->sections.count < count) {
		struct cursor entry = cursor_split(&map, SECTION_MAP_ENTRY_SIZE);
		uint16_t flags = cursor_u16(&entry);
		cursor_skip(&entry, 4);
		uint16_t number = cursor_u16(&entry);
		cursor_skip(&entry, 8);
		uint32_t size = cursor_u32(&entry);
		uint64_t next = (end + size + SECTION_ALIGNMENT - 1) / SECTION_ALIGNMENT * SECTION_ALIGNMENT;
		if (!number || next > UINT32_MAX)
			break;
		vec_push(&pdb->sections, (struct pdb_section){(uint32_t)end, size, flags & MAP_EXECUTABLE});
		end = next;
	}
	return (uint32_t)end;
}

static bool read_slot(struct pdb *pdb, struct cursor slots, unsigned slot, struct msf_stream *stream)
{
	cursor_skip(&slots, (uint64_t)slot * 2);
	uint16_t number = cursor_u16(&slots);
	return msf_read(&pdb->msf, slots.failed ? STREAM_ABSENT : number, stream);
}

static bool read_layout(struct pdb *pdb, struct cursor slots, struct cursor section_map)
{
	if (!read_slot(pdb, slots, SLOT_OMAP_TO_SOURCE, &pdb->omap_to_source) ||
	    !read_slot(pdb, slots, SLOT_OMAP_FROM_SOURCE, &pdb->omap_from_source))
		return false;
	bool has_omap = pdb->omap_to_source.bytes.size;
	struct msf_stream headers;
	if (!read_slot(pdb, slots, has_omap ? SLOT_ORIGINAL_SECTIONS : SLOT_SECTIONS, &headers))
		return false;
	read_section_headers(pdb, headers.bytes);
	msf_stream_deinit(&headers);
	if (!pdb->sections.count) {
		uint32_t end = lay_out_sections(pdb, section_map);
		pdb->facts.assumed_image_size = has_omap ? 0 : end;
	}
	return true;
}

bool pdb_read_dbi(struct pdb *pdb, struct error *err)
{
	if (msf_read(&pdb->msf, STREAM_DBI, &pdb->dbi) && !pdb->dbi.bytes.size)
		return error_set(err, ERR_UNSUPPORTED, "a PDB with types only, such as a compiler's vc140.pdb");
	struct cursor body = pdb->dbi.bytes, header = cursor_split(&body, HEADER_SIZE);
	uint32_t signature = cursor_u32(&header);
	cursor_seek(&header, 8);
	pdb->facts.identity.age = cursor_u32(&header);
	cursor_seek(&header, 20);
	pdb->symbols_stream = cursor_u16(&header);
	cursor_seek(&header, 24);
	struct cursor modules = cursor_split(&body, cursor_u32(&header));
	struct cursor contributions = cursor_split(&body, cursor_u32(&header));
	struct cursor section_map = cursor_split(&body, cursor_u32(&header));
	cursor_skip(&body, cursor_u32(&header)); /* source files */
	cursor_skip(&body, cursor_u32(&header)); /* type servers */
	cursor_seek(&header, 48);
	uint32_t slots_size = cursor_u32(&header);
	cursor_skip(&body, cursor_u32(&header)); /* edit-and-continue names */
	struct cursor slots = cursor_split(&body, slots_size);
	cursor_seek(&header, 58);
	pdb->facts.machine = cursor_u16(&header);
	return (signature == UINT32_MAX && !body.failed && read_modules(pdb, modules) &&
		read_layout(pdb, slots, section_map) && read_contributions(pdb, contributions)) ||
	       error_set(err, ERR_CORRUPT, "the PDB's list of modules and sections (DBI) is damaged");
}

bool pdb_rva_of(const struct pdb *pdb, uint16_t section, uint32_t offset, uint32_t *rva)
{
	return section && section <= pdb->sections.count &&
	       !__builtin_add_overflow(pdb->sections.items[section - 1].rva, offset, rva);
}

bool pdb_omap_translate(struct cursor map, uint32_t *rva)
{
	if (!map.size)
		return true;
	size_t low = 0, high = map.size / 8;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		cursor_seek(&map, middle * 8);
		if (cursor_u32(&map) <= *rva)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	cursor_seek(&map, (low - 1) * 8);
	uint32_t from = cursor_u32(&map), to = cursor_u32(&map);
	return to && to != OMAP_NOWHERE && !__builtin_add_overflow(to, *rva - from, rva);
}
