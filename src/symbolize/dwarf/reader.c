#include "symbolize/dwarf/reader.h"

#include <pthread.h>
#include <stddef.h>

/* What libdw gets. It wants a line section to be there, but is never asked to read it. */
static const enum section_id shown[] = {SECTION_INFO,     SECTION_ABBREV,      SECTION_STR,
					SECTION_LINE_STR, SECTION_STR_OFFSETS, SECTION_LINE};
enum { NAMES_INDEX = 1, FIRST_SHOWN_INDEX, HEADER_COUNT = FIRST_SHOWN_INDEX + ARRAY_SIZE(shown), NAME_ROOM = 24 };

/* Headers only. Each section is one byte long until its Elf_Data is pointed at the real content. */
struct stand_in_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[HEADER_COUNT];
	char names[HEADER_COUNT][NAME_ROOM];
};

/* libdw reads the start of a value before it checks for the section's end, so some bytes must follow that. */
static void add_slack(struct cursor *data, byte_vec *owned, struct cursor file)
{
	enum { SLACK = 64 };
	bool is_in_file = data->data != owned->items;
	if (!data->size ||
	    (is_in_file && (uintptr_t)data->data - (uintptr_t)file.data + data->size + SLACK <= file.size))
		return;
	owned->count = data->size;
	owned->capacity = data->size + SLACK;
	owned->items = xreallocarray(owned->items, owned->capacity, 1);
	if (is_in_file)
		memcpy(owned->items, data->data, data->size);
	memset(owned->items + data->size, 0, SLACK);
	data->data = owned->items;
}

bool debug_reader_load(struct debug_sections *sections, const struct elf_file *file, const char *suffix, unsigned jobs,
		       struct error *err)
{
	if (!debug_sections_from_elf(sections, file, suffix, jobs, err))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		add_slack(&sections->data[shown[i]], &sections->expanded[shown[i]], file->bytes);
	return true;
}

static void start_libelf(void)
{
	(void)elf_version(EV_CURRENT);
}

static bool to_file_order(void *records, size_t size, Elf_Type type, unsigned encoding)
{
	Elf_Data data = {.d_buf = records, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
	return elf64_xlatetof(&data, &data, encoding) != NULL;
}

static bool fill_image(struct stand_in_elf *image, bool big_endian)
{
	unsigned char encoding = big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	image->header = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, encoding, EV_CURRENT},
		.e_type = ET_DYN,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct stand_in_elf, sections),
		.e_ehsize = sizeof image->header,
		.e_shentsize = sizeof image->sections[0],
		.e_shnum = HEADER_COUNT,
		.e_shstrndx = NAMES_INDEX,
	};
	const size_t names = offsetof(struct stand_in_elf, names);
	image->sections[NAMES_INDEX] =
		(Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = names, .sh_size = sizeof image->names};
	for (unsigned i = FIRST_SHOWN_INDEX; i < HEADER_COUNT; i++) {
		const char *name = debug_section_name(shown[i - FIRST_SHOWN_INDEX]);
		memcpy(image->names[i], name, strlen(name) + 1);
		image->sections[i] = (Elf64_Shdr){
			.sh_name = i * NAME_ROOM, .sh_type = SHT_PROGBITS, .sh_offset = names, .sh_size = 1};
	}
	return to_file_order(&image->header, sizeof image->header, ELF_T_EHDR, encoding) &&
	       to_file_order(image->sections, sizeof image->sections, ELF_T_SHDR, encoding);
}

static bool begin(struct debug_reader *reader)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start_libelf);
	reader->image = xcalloc(1, sizeof *reader->image);
	if (!fill_image(reader->image, reader->sections->data[SECTION_INFO].big_endian))
		return false;
	reader->elf = elf_memory((char *)reader->image, sizeof *reader->image);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		Elf_Data *data = elf_getdata(elf_getscn(reader->elf, FIRST_SHOWN_INDEX + i), NULL);
		if (!data)
			return false;
		if (shown[i] != SECTION_LINE) {
			data->d_buf = (void *)reader->sections->data[shown[i]].data;
			data->d_size = reader->sections->data[shown[i]].size;
		}
	}
	reader->dwarf = dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL);
	return reader->dwarf != NULL;
}

static void close_one(struct debug_reader *reader)
{
	if (!reader)
		return;
	dwarf_end(reader->dwarf);
	elf_end(reader->elf);
	free(reader->image);
	free(reader);
}

static struct debug_reader *open_one(const struct debug_sections *sections)
{
	struct debug_reader *reader = xcalloc(1, sizeof *reader);
	reader->sections = sections;
	if (begin(reader))
		return reader;
	close_one(reader);
	return NULL;
}

struct debug_reader *debug_reader_open(const struct debug_sections *sections, const struct debug_sections *supplement)
{
	struct debug_reader *reader = open_one(sections);
	if (reader && supplement) {
		reader->supplement = open_one(supplement);
		if (reader->supplement)
			dwarf_setalt(reader->dwarf, reader->supplement->dwarf);
	}
	return reader;
}

void debug_reader_close(struct debug_reader *reader)
{
	struct debug_reader *supplement = reader ? reader->supplement : NULL;
	close_one(reader);
	close_one(supplement);
}

struct cursor attribute_bytes(const struct debug_reader *reader, const Dwarf_Attribute *attribute)
{
	if (reader->supplement && dwarf_cu_getdwarf(attribute->cu) != reader->dwarf)
		reader = reader->supplement;
	struct cursor info = reader->sections->data[SECTION_INFO];
	return cursor_at(info, (uintptr_t)attribute->valp - (uintptr_t)info.data);
}

static bool holds_text(const struct debug_reader *reader, const char *text)
{
	if (!reader)
		return false;
	const struct cursor *data = reader->sections->data;
	return (uintptr_t)text - (uintptr_t)data[SECTION_STR].data < data[SECTION_STR].size ||
	       (uintptr_t)text - (uintptr_t)data[SECTION_LINE_STR].data < data[SECTION_LINE_STR].size;
}

const char *attribute_text(const struct debug_reader *reader, Dwarf_Attribute *attribute)
{
	if (!attribute->valp)
		return NULL;
	const char *text;
	if (attribute->form == DW_FORM_string) { /* libdw does not look for its end */
		struct cursor bytes = attribute_bytes(reader, attribute);
		text = cursor_string(&bytes);
	} else {
		text = dwarf_formstring(attribute);
		/* libdw 0.188 takes an indexed string that starts just past its section. */
		if (!holds_text(reader, text) && !holds_text(reader->supplement, text))
			return NULL;
	}
	return text && *text ? text : NULL;
}

bool attribute_entry(const struct debug_reader *reader, Dwarf_Attribute *attribute, Dwarf_Die *entry)
{
	if (attribute->form != DW_FORM_ref_sup4 && attribute->form != DW_FORM_ref_sup8)
		return attribute->valp && dwarf_formref_die(attribute, entry);
	/* libdw 0.188 looks these up in the referring file. */
	struct cursor bytes = attribute_bytes(reader, attribute);
	uint64_t offset = cursor_word(&bytes, attribute->form == DW_FORM_ref_sup8 ? 8 : 4);
	return reader->supplement && !bytes.failed && dwarf_offdie(reader->supplement->dwarf, offset, entry);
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
