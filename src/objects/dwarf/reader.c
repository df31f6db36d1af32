#include "objects/dwarf/reader.h"

bool debug_reader_load(struct debug_sections *sections, const struct object *object, const char *suffix, unsigned jobs,
		       struct error *err)
{
	if (!debug_sections_load(sections, object, suffix, jobs, err))
		return false;
	debug_sections_make_image(sections, object);
	return true;
}

static void close_one(struct debug_reader *reader)
{
	if (!reader)
		return;
	dwarf_end(reader->dwarf);
	elf_end(reader->elf);
	free(reader);
}

static struct debug_reader *open_one(const struct debug_sections *sections)
{
	struct debug_reader *reader = xcalloc(1, sizeof *reader);
	reader->sections = sections;
	reader->elf = elf_begin_bytes(sections->image.bytes);
	reader->dwarf = reader->elf ? dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL) : NULL;
	return reader;
}

struct debug_reader *debug_reader_open(const struct debug_sections *sections, const struct debug_sections *supplement)
{
	struct debug_reader *reader = open_one(sections);
	if (!reader->dwarf) {
		close_one(reader);
		return NULL;
	}
	reader->supplement = supplement ? open_one(supplement) : NULL;
	if (reader->supplement && reader->supplement->dwarf)
		dwarf_setalt(reader->dwarf, reader->supplement->dwarf);
	return reader;
}

void debug_reader_close(struct debug_reader *reader)
{
	struct debug_reader *supplement = reader ? reader->supplement : NULL;
	close_one(reader);
	close_one(supplement);
}

/* An attribute's value, with what is needed to interpret it. */
struct attribute_value {
	const struct debug_reader *reader; /* of the file that holds it */
	struct cursor bytes;
	Dwarf_Die unit;
	Dwarf_Half version;
	uint8_t offset_size;
};

static struct attribute_value find_value(const struct debug_reader *reader, const Dwarf_Attribute *attribute)
{
	bool is_in_supplement = reader->supplement && dwarf_cu_getdwarf(attribute->cu) != reader->dwarf;
	struct attribute_value value = {.reader = is_in_supplement ? reader->supplement : reader};
	uint64_t offset = UINT64_MAX;
	/* Counted from the unit's entry, so that it does not matter where libdw keeps the section. */
	if (dwarf_cu_die(attribute->cu, &value.unit, &value.version, NULL, NULL, &value.offset_size, NULL, NULL))
		offset = dwarf_dieoffset(&value.unit) + ((uintptr_t)attribute->valp - (uintptr_t)value.unit.addr);
	value.bytes = cursor_at(value.reader->sections->data[SECTION_INFO], offset);
	return value;
}

struct cursor attribute_bytes(const struct debug_reader *reader, const Dwarf_Attribute *attribute)
{
	return find_value(reader, attribute).bytes;
}

static uint64_t read_u24(struct cursor *bytes)
{
	uint64_t first = cursor_u8(bytes);
	uint64_t rest = cursor_u16(bytes);
	return bytes->big_endian ? first << 16 | rest : rest << 8 | first;
}

uint64_t form_read_number(struct cursor *bytes, uint64_t form, unsigned offset_size)
{
	switch (form) {
	case DW_FORM_data1:
	case DW_FORM_addrx1:
	case DW_FORM_strx1:
		return cursor_u8(bytes);
	case DW_FORM_data2:
	case DW_FORM_addrx2:
	case DW_FORM_strx2:
		return cursor_u16(bytes);
	case DW_FORM_addrx3:
	case DW_FORM_strx3:
		return read_u24(bytes);
	case DW_FORM_data4:
	case DW_FORM_addrx4:
	case DW_FORM_strx4:
		return cursor_u32(bytes);
	case DW_FORM_data8:
		return cursor_u64(bytes);
	case DW_FORM_udata:
	case DW_FORM_addrx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_strx:
	case DW_FORM_GNU_str_index:
	case DW_FORM_rnglistx:
		return cursor_uleb(bytes);
	case DW_FORM_sec_offset:
		return cursor_word(bytes, offset_size);
	default:
		bytes->failed = true;
		return 0;
	}
}

/* The unit's part of .debug_str_offsets. A split unit states none: its part is the whole section, after any header. */
static struct cursor string_offsets(struct attribute_value *value)
{
	struct cursor table = value->reader->sections->data[SECTION_STR_OFFSETS];
	Dwarf_Attribute base;
	if (!dwarf_attr(&value->unit, DW_AT_str_offsets_base, &base))
		return cursor_at(table, value->version < 5 ? 0 : 2U * value->offset_size);
	struct cursor bytes = attribute_bytes(value->reader, &base);
	cursor_seek(&table, form_read_number(&bytes, base.form, value->offset_size));
	table.failed |= bytes.failed;
	return table;
}

/* Reads an offset from `offsets`, and gives the bytes of that section from there on. */
static struct cursor follow_offset(const struct debug_reader *reader, enum section_id section, struct cursor offsets,
				   unsigned offset_size)
{
	uint64_t offset = cursor_word(&offsets, offset_size);
	return reader && !offsets.failed ? cursor_at(reader->sections->data[section], offset) : cursor_over(NULL, 0);
}

static struct cursor find_text(struct attribute_value *value, unsigned form)
{
	switch (form) {
	case DW_FORM_string:
		return value->bytes;
	case DW_FORM_strp:
		return follow_offset(value->reader, SECTION_STR, value->bytes, value->offset_size);
	case DW_FORM_line_strp:
		return follow_offset(value->reader, SECTION_LINE_STR, value->bytes, value->offset_size);
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_strp_sup:
		return follow_offset(value->reader->supplement, SECTION_STR, value->bytes, value->offset_size);
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index: {
		struct cursor table = string_offsets(value);
		cursor_split_array(&table, form_read_number(&value->bytes, form, value->offset_size),
				   value->offset_size);
		table.failed |= value->bytes.failed;
		return follow_offset(value->reader, SECTION_STR, table, value->offset_size);
	}
	default:
		return cursor_over(NULL, 0);
	}
}

/* Not dwarf_formstring: all the units of a package share its strings, which would have to be in each one's image. */
const char *attribute_text(const struct debug_reader *reader, Dwarf_Attribute *attribute)
{
	if (!attribute->valp)
		return NULL;
	struct attribute_value value = find_value(reader, attribute);
	struct cursor bytes = find_text(&value, attribute->form);
	const char *text = cursor_string(&bytes);
	return *text ? text : NULL;
}

bool attribute_entry(const struct debug_reader *reader, Dwarf_Attribute *attribute, Dwarf_Die *entry)
{
	if (attribute->form != DW_FORM_ref_sup4 && attribute->form != DW_FORM_ref_sup8)
		return attribute->valp && dwarf_formref_die(attribute, entry);
	/* libdw 0.188 looks these up in the referring file. */
	struct cursor bytes = attribute_bytes(reader, attribute);
	uint64_t offset = cursor_word(&bytes, attribute->form == DW_FORM_ref_sup8 ? 8 : 4);
	return reader->supplement && reader->supplement->dwarf && !bytes.failed &&
	       dwarf_offdie(reader->supplement->dwarf, offset, entry);
}

uint32_t attribute_small_number(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;
	return attribute->valp && dwarf_formudata(attribute, &value) == 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
}

int entry_advance(Dwarf_Die *entry)
{
	uintptr_t before = (uintptr_t)entry->addr;
	int status = dwarf_siblingof(entry, entry);
	return status == 0 && (uintptr_t)entry->addr <= before ? -1 : status;
}
