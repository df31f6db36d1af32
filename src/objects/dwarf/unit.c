#include "objects/dwarf/unit.h"

#include "base/text.h"

enum { AT_GNU_DISCRIMINATOR = 0x2136 }; /* not in dwarf.h */

/* Without libdw's check that an offset's section is there: it has not been shown those. */
static bool read_number(const struct unit *unit, const struct debug_reader *reader, Dwarf_Attribute attribute,
			uint64_t *value)
{
	if (attribute.form == DW_FORM_implicit_const || attribute.form == DW_FORM_sdata)
		return dwarf_formudata(&attribute, value) == 0;
	struct cursor bytes = attribute_bytes(reader, &attribute);
	*value = form_read_number(&bytes, attribute.form, unit->offset_size);
	return !bytes.failed;
}

/* Reads an index from `bytes` and looks it up. A bad one fails `bytes`. */
static uint64_t read_indexed_address(const struct unit *unit, struct cursor *bytes, unsigned form)
{
	struct cursor table = unit->addresses;
	cursor_split_array(&table, form_read_number(bytes, form, unit->offset_size), unit->address_size);
	uint64_t address = cursor_word(&table, unit->address_size);
	bytes->failed |= table.failed;
	return address;
}

static bool is_address_form(unsigned form)
{
	return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static bool read_address(const struct unit *unit, const struct debug_reader *reader, const Dwarf_Attribute *attribute,
			 uint64_t *address)
{
	struct cursor bytes = attribute_bytes(reader, attribute);
	*address = attribute->form == DW_FORM_addr ? cursor_word(&bytes, unit->address_size)
						   : read_indexed_address(unit, &bytes, attribute->form);
	return is_address_form(attribute->form) && !bytes.failed;
}

static bool find_number(const struct unit *unit, const struct debug_reader *reader, Dwarf_Die *entry, unsigned name,
			uint64_t *value)
{
	Dwarf_Attribute attribute;
	return dwarf_attr(entry, name, &attribute) && read_number(unit, reader, attribute, value);
}

static const char *find_text(const struct debug_reader *reader, Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_attr(entry, name, &attribute) ? attribute_text(reader, &attribute) : NULL;
}

uint64_t unit_split_id(Dwarf_Die *entry)
{
	uint64_t id = 0;
	Dwarf_Attribute attribute;
	if (dwarf_attr(entry, DW_AT_GNU_dwo_id, &attribute))
		return dwarf_formudata(&attribute, &id) == 0 ? id : 0;
	return dwarf_cu_info(entry->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 ? id : 0;
}

/* GCC signs as "GNU C++17 14.2.0 -O2", with the language second. The assembler signs likewise, as "GNU AS 2.40". */
uint8_t unit_gcc_version(const struct debug_reader *reader, Dwarf_Die *entry)
{
	const char *producer = find_text(reader, entry, DW_AT_producer);
	if (!producer || !text_starts_with(producer, "GNU ") || text_starts_with(producer, "GNU AS "))
		return 0;
	const char *space = strchr(producer + strlen("GNU "), ' ');
	size_t digits = space ? strspn(space + 1, "0123456789") : 0;
	return digits && digits <= 2 && space[1 + digits] == '.' ? (uint8_t)strtoul(space + 1, NULL, 10) : 0;
}

bool unit_read(struct unit *unit, const struct debug_reader *reader, Dwarf_Die *entry, const range_vec *code)
{
	*unit = (struct unit){.entry_offset = dwarf_dieoffset(entry), .code = code};
	if (dwarf_cu_info(entry->cu, &unit->version, NULL, NULL, NULL, NULL, &unit->address_size, &unit->offset_size))
		return false;
	unit->has_lines = find_number(unit, reader, entry, DW_AT_stmt_list, &unit->line_offset);
	unit->directory = find_text(reader, entry, DW_AT_comp_dir);
	unit->split_name = find_text(reader, entry, unit->version < 5 ? DW_AT_GNU_dwo_name : DW_AT_dwo_name);
	if (unit->split_name) {
		unit->split_id = unit_split_id(entry);
		find_number(unit, reader, entry, DW_AT_GNU_ranges_base, &unit->split_ranges_base);
	}

	const struct cursor *sections = reader->sections->data;
	uint64_t address_table = 0;
	find_number(unit, reader, entry, unit->version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base, &address_table);
	unit->addresses = cursor_at(sections[SECTION_ADDR], address_table);
	unit->range_lists = sections[unit->version < 5 ? SECTION_RANGES : SECTION_RNGLISTS];
	find_number(unit, reader, entry, DW_AT_rnglists_base, &unit->range_table);
	Dwarf_Attribute low_pc;
	return !dwarf_attr(entry, DW_AT_low_pc, &low_pc) || read_address(unit, reader, &low_pc, &unit->base_address);
}

void unit_enter_split(struct unit *unit, const struct debug_sections *sections)
{
	if (unit->version < 5) {
		cursor_seek(&unit->range_lists, unit->split_ranges_base);
		unit->range_lists = cursor_split(&unit->range_lists, cursor_left(&unit->range_lists));
	} else {
		unit->range_lists = sections->data[SECTION_RNGLISTS];
		unit->range_table = unit->offset_size == 8 ? 20 : 12; /* just past the header */
	}
}

bool unit_is_code(const struct unit *unit, struct address_range range)
{
	size_t before = vec_count_up_to(unit->code, range.start);
	return range.start < range.end && before && range.start < unit->code->items[before - 1].end;
}

static int note_place(Dwarf_Attribute *attribute, void *context)
{
	struct entry_place *place = context;
	switch (attribute->code) {
	case DW_AT_low_pc:
		place->low_pc = *attribute;
		break;
	case DW_AT_high_pc:
		place->high_pc = *attribute;
		break;
	case DW_AT_ranges:
		place->ranges = *attribute;
		break;
	case DW_AT_call_file:
		place->call_file = *attribute;
		break;
	case DW_AT_call_line:
		place->call_line = *attribute;
		break;
	case DW_AT_call_column:
		place->call_column = *attribute;
		break;
	case AT_GNU_DISCRIMINATOR:
		place->discriminator = *attribute;
		break;
	default:
		break;
	}
	return DWARF_CB_OK;
}

bool entry_place_read(struct entry_place *place, Dwarf_Die *entry)
{
	*place = (struct entry_place){0};
	return dwarf_getattrs(entry, note_place, place, 0) == 1;
}

struct range_sink {
	range_vec *ranges;
	uint64_t discarded_end;
};

static void note_discarded(struct range_sink *sink, uint64_t end)
{
	sink->discarded_end = MAX(sink->discarded_end, end);
}

static void add_range(const struct unit *unit, struct range_sink *sink, uint64_t base, uint64_t start, uint64_t end)
{
	struct address_range range = {base + start, base + end};
	if (range.start >= base && unit_is_code(unit, range))
		vec_push(sink->ranges, range);
	else if (range.start == 0)
		note_discarded(sink, range.end);
}

static bool read_old_list(const struct unit *unit, struct cursor list, struct range_sink *sink)
{
	const uint64_t base_marker = unit->address_size == 8 ? UINT64_MAX : UINT32_MAX;
	for (uint64_t base = unit->base_address;;) {
		uint64_t start = cursor_word(&list, unit->address_size);
		uint64_t end = cursor_word(&list, unit->address_size);
		if (list.failed || (!start && !end))
			return !list.failed;
		if (start == base_marker)
			base = end;
		else
			add_range(unit, sink, base, start, end);
	}
}

static uint64_t read_list_address(const struct unit *unit, struct cursor *list, uint8_t kind)
{
	bool indexed = kind == DW_RLE_base_addressx || kind == DW_RLE_startx_endx || kind == DW_RLE_startx_length;
	return indexed ? read_indexed_address(unit, list, DW_FORM_addrx) : cursor_word(list, unit->address_size);
}

static bool read_list(const struct unit *unit, struct cursor list, struct range_sink *sink)
{
	uint64_t base = unit->base_address;
	bool base_discarded = false;
	for (uint8_t kind; (kind = cursor_u8(&list)) != DW_RLE_end_of_list;) {
		if (kind > DW_RLE_start_length)
			return false;
		if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
			base = read_list_address(unit, &list, kind);
			base_discarded = !unit_is_code(unit, (struct address_range){base, base + 1});
		} else if (kind == DW_RLE_offset_pair) {
			uint64_t start = cursor_uleb(&list);
			uint64_t end = cursor_uleb(&list);
			if (!base_discarded)
				add_range(unit, sink, base, start, end);
			else if (!base)
				note_discarded(sink, end);
		} else {
			uint64_t start = read_list_address(unit, &list, kind);
			bool has_length = kind == DW_RLE_start_length || kind == DW_RLE_startx_length;
			uint64_t end = has_length ? start + cursor_uleb(&list) : read_list_address(unit, &list, kind);
			add_range(unit, sink, 0, start, end);
		}
	}
	return !list.failed;
}

static bool read_ranges(const struct unit *unit, const struct debug_reader *reader, const Dwarf_Attribute *attribute,
			struct range_sink *sink)
{
	uint64_t value;
	if (!read_number(unit, reader, *attribute, &value))
		return false;
	struct cursor list = unit->range_lists;
	if (attribute->form == DW_FORM_rnglistx) {
		cursor_seek(&list, unit->range_table);
		cursor_split_array(&list, value, unit->offset_size);
		value = unit->range_table + cursor_word(&list, unit->offset_size);
	}
	cursor_seek(&list, value);
	return unit->version < 5 ? read_old_list(unit, list, sink) : read_list(unit, list, sink);
}

static bool read_placed(const struct entry_place *place, const struct debug_reader *reader, const struct unit *unit,
			struct range_sink *sink)
{
	if (place->ranges.valp)
		return read_ranges(unit, reader, &place->ranges, sink);
	if (!place->low_pc.valp || !place->high_pc.valp)
		return true;
	uint64_t start, high;
	bool is_length = !is_address_form(place->high_pc.form);
	if (!read_address(unit, reader, &place->low_pc, &start) ||
	    !(is_length ? read_number(unit, reader, place->high_pc, &high)
			: read_address(unit, reader, &place->high_pc, &high)))
		return false;
	add_range(unit, sink, 0, start, is_length ? start + high : high);
	return true;
}

bool entry_place_ranges(const struct entry_place *place, const struct debug_reader *reader, const struct unit *unit,
			range_vec *ranges, uint64_t *discarded_end)
{
	struct range_sink sink = {.ranges = ranges};
	ranges->count = 0;
	bool sound = read_placed(place, reader, unit, &sink);
	if (discarded_end)
		*discarded_end = sink.discarded_end;
	return sound;
}
