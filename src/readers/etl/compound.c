/*
 * After a header, the file is a run of sectors. A table, the FAT, gives each sector's successor in its stream. The
 * header lists the FAT's first 109 sectors, and a chain of DIFAT sectors lists the rest. Streams under 4 KiB lie in
 * 64-byte sectors inside the root entry's stream, and have a table of their own, the mini FAT.
 *
 * Nothing here has a checksum, and files get cut. So a chain is followed as far as it is sound, and its reader is told.
 */
#include "readers/etl/compound.h"

enum { HEADER_SIZE = 512, HEADER_FAT_SECTORS = 109, MINI_SHIFT = 6, MINI_STREAM_LIMIT = 4096 };
enum { ENTRY_SIZE = 128, NAME_UNITS = 32, MAX_ENTRIES = 1 << 18 };
#define END_OF_CHAIN 0xfffffffeU
#define NO_ENTRY 0xffffffffU

struct compound_header {
	uint32_t fat_sectors, first_directory_sector, first_mini_fat_sector, first_difat_sector;
	struct cursor fat_list;
};

struct sector_table {
	u32_vec next;
	uint32_t *visitor; /* the last chain that passed each sector, which shows a cycle */
	uint32_t chains;
	uint64_t steps;
};

bool compound_probe(struct cursor head)
{
	return cursor_starts_with(head, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 8);
}

static bool fail(const struct compound_file *file, const char *cause, struct error *err)
{
	return error_set(err, ERR_CORRUPT, "%s: unreadable compound file: %s", file->source->name, cause);
}

static bool parse_header(struct compound_file *file, struct compound_header *header, struct error *err)
{
	struct cursor c = cursor_range(source_head(file->source), 0, HEADER_SIZE);
	cursor_seek(&c, 28);
	unsigned byte_order = cursor_u16(&c);
	file->sector_shift = cursor_u16(&c);
	unsigned mini_shift = cursor_u16(&c);
	cursor_seek(&c, 44);
	header->fat_sectors = cursor_u32(&c);
	header->first_directory_sector = cursor_u32(&c);
	cursor_seek(&c, 60);
	header->first_mini_fat_sector = cursor_u32(&c);
	cursor_seek(&c, 68);
	header->first_difat_sector = cursor_u32(&c);
	cursor_seek(&c, 76);
	header->fat_list = cursor_split_array(&c, HEADER_FAT_SECTORS, sizeof(uint32_t));
	if (c.failed)
		return fail(file, "it is cut short inside its header", err);
	return (byte_order == 0xfffe && (file->sector_shift == 9 || file->sector_shift == 12) &&
		mini_shift == MINI_SHIFT) ||
	       fail(file, "its header is damaged", err);
}

static uint64_t sector_offset(const struct compound_file *file, uint32_t sector)
{
	return ((uint64_t)sector + 1) << file->sector_shift;
}

/* Appends a sector of sector numbers. Those that lie past the file's end lead nowhere. */
static bool append_numbers(const struct compound_file *file, uint32_t sector, u32_vec *numbers, struct error *err)
{
	uint8_t bytes[1 << 12];
	size_t size = (size_t)1 << file->sector_shift, got;
	if (!source_read(file->source, sector_offset(file, sector), bytes, size, &got, err))
		return false;
	struct cursor c = cursor_over(bytes, got);
	for (size_t i = 0; i < size / sizeof(uint32_t); i++) {
		uint32_t number = cursor_u32(&c);
		vec_push(numbers, c.failed ? NO_ENTRY : number);
	}
	return true;
}

static bool load_table(const struct compound_file *file, const u32_vec *sectors, struct sector_table *table,
		       struct error *err)
{
	vec_each (sector, sectors)
		if (!append_numbers(file, *sector, &table->next, err))
			return false;
	table->visitor = xcalloc(table->next.count + 1, sizeof *table->visitor);
	return true;
}

static void table_deinit(struct sector_table *table)
{
	vec_free(&table->next);
	free(table->visitor);
}

/* Loads no more than the file's size needs, which also bounds a DIFAT chain that has a cycle. */
static bool load_fat(const struct compound_file *file, struct compound_header header, struct sector_table *fat,
		     struct error *err)
{
	uint64_t needed = (file->source->size >> (2 * file->sector_shift - 2)) + 1;
	size_t count = (size_t)MIN(needed, header.fat_sectors);
	u32_vec sectors = {0};
	while (cursor_left(&header.fat_list))
		vec_push(&sectors, cursor_u32(&header.fat_list));
	bool ok = true;
	for (uint32_t next = header.first_difat_sector; ok && sectors.count < count;) {
		ok = append_numbers(file, next, &sectors, err);
		next = sectors.count ? sectors.items[--sectors.count] : NO_ENTRY;
	}
	sectors.count = count;
	ok = ok && load_table(file, &sectors, fat, err);
	vec_free(&sectors);
	return ok;
}

/* Collects up to `limit` sectors, and says whether the chain then ends as it should. */
static bool follow_chain(struct sector_table *table, uint32_t sector, uint64_t limit, u32_vec *sectors)
{
	table->chains++;
	while (sectors->count < limit && sector < table->next.count && table->visitor[sector] != table->chains) {
		table->visitor[sector] = table->chains;
		table->steps++;
		vec_push(sectors, sector);
		sector = table->next.items[sector];
	}
	return sector == END_OF_CHAIN;
}

static bool is_in_mini_stream(const struct compound_entry *entry)
{
	return entry->kind == COMPOUND_STREAM && entry->size < MINI_STREAM_LIMIT;
}

static struct compound_entry parse_entry(struct compound_file *file, struct cursor c)
{
	struct compound_entry entry = {.parent = COMPOUND_NO_PARENT};
	const uint8_t *name = cursor_take(&c, NAME_UNITS * sizeof(uint16_t));
	size_t units = 0;
	while (units < NAME_UNITS && (name[2 * units] || name[2 * units + 1]))
		units++;
	text_buffer text = {0};
	text_append_utf16(&text, name, units);
	entry.name = text.items ? text.items : xstrdup("");
	cursor_seek(&c, 66);
	unsigned kind = cursor_u8(&c);
	bool is_known = kind <= COMPOUND_STREAM || (kind == COMPOUND_ROOT && !file->entries.count);
	entry.kind = is_known ? (enum compound_entry_kind)kind : COMPOUND_UNUSED;
	cursor_seek(&c, 68);
	entry.left = cursor_u32(&c);
	entry.right = cursor_u32(&c);
	entry.child = cursor_u32(&c);
	cursor_seek(&c, 116);
	entry.first_sector = cursor_u32(&c);
	/* Writers of version 3 may leave junk in the size's upper half. */
	entry.size = cursor_word(&c, file->sector_shift == 9 ? 4 : 8);
	return entry;
}

static bool load_directory(struct compound_file *file, struct sector_table *fat, uint32_t first, struct error *err)
{
	struct compound_entry directory = {.kind = COMPOUND_ROOT};
	file->is_damaged = !follow_chain(fat, first, UINT64_MAX, &directory.sectors);
	directory.size = (uint64_t)directory.sectors.count << file->sector_shift;
	byte_vec bytes = {0};
	bool ok = directory.size <= (uint64_t)MAX_ENTRIES * ENTRY_SIZE ||
		  error_set(err, ERR_UNSUPPORTED, "%s: more entries than the limit of %d", file->source->name,
			    MAX_ENTRIES);
	ok = ok && compound_read_all(file, &directory, SIZE_MAX, &bytes, err);
	for (struct cursor c = cursor_over(bytes.items, bytes.count); ok && cursor_left(&c) >= ENTRY_SIZE;)
		vec_push(&file->entries, parse_entry(file, cursor_split(&c, ENTRY_SIZE)));
	vec_free(&bytes);
	vec_free(&directory.sectors);
	if (ok && !file->entries.count)
		return fail(file, "it is cut short or damaged, and its directory is missing", err);
	return ok && (file->entries.items[0].kind == COMPOUND_ROOT || fail(file, "its directory is damaged", err));
}

static void adopt(struct compound_file *file, uint32_t id, uint32_t parent, u32_vec *pending)
{
	if (id == NO_ENTRY)
		return;
	struct compound_entry *entry = id && id < file->entries.count ? &file->entries.items[id] : NULL;
	if (!entry || entry->kind == COMPOUND_UNUSED || entry->parent != COMPOUND_NO_PARENT) {
		file->is_damaged = true;
		return;
	}
	entry->parent = parent;
	vec_push(pending, id);
}

/* A storage points to one child, and its children to each other as a binary tree. */
static void find_parents(struct compound_file *file)
{
	u32_vec pending = {0};
	adopt(file, file->entries.items[0].child, 0, &pending);
	while (pending.count) {
		uint32_t id = pending.items[--pending.count];
		const struct compound_entry *entry = &file->entries.items[id];
		adopt(file, entry->left, entry->parent, &pending);
		adopt(file, entry->right, entry->parent, &pending);
		if (entry->kind == COMPOUND_STORAGE)
			adopt(file, entry->child, id, &pending);
	}
	vec_free(&pending);
	vec_each (entry, &file->entries)
		file->is_damaged |= entry->kind == COMPOUND_STREAM && entry->parent == COMPOUND_NO_PARENT;
}

static bool find_sectors(struct compound_file *file, struct sector_table *fat, struct sector_table *mini_fat,
			 struct error *err)
{
	vec_each (entry, &file->entries) {
		if (entry->kind != COMPOUND_STREAM && entry->kind != COMPOUND_ROOT)
			continue;
		struct sector_table *table = is_in_mini_stream(entry) ? mini_fat : fat;
		unsigned shift = is_in_mini_stream(entry) ? MINI_SHIFT : file->sector_shift;
		uint64_t count = entry->size ? ((entry->size - 1) >> shift) + 1 : 0;
		bool ends = follow_chain(table, entry->first_sector, count, &entry->sectors);
		entry->is_whole = ends && entry->sectors.count == count;
		/* A little damage can make a few chains share sectors. Many of them would take quadratic time. */
		if (table->steps > 4 * (uint64_t)table->next.count)
			return fail(file, "its streams overlap", err);
	}
	return true;
}

bool compound_open(struct compound_file *file, struct source *source, struct error *err)
{
	*file = (struct compound_file){.source = source};
	struct compound_header header;
	struct sector_table fat = {0}, mini_fat = {0};
	u32_vec mini_fat_sectors = {0};
	bool ok = parse_header(file, &header, err) && load_fat(file, header, &fat, err) &&
		  load_directory(file, &fat, header.first_directory_sector, err);
	if (ok) {
		find_parents(file);
		/* It needs 4 bytes for each 64 of the file, at most. */
		follow_chain(&fat, header.first_mini_fat_sector, (source->size >> (file->sector_shift + 4)) + 1,
			     &mini_fat_sectors);
		ok = load_table(file, &mini_fat_sectors, &mini_fat, err) && find_sectors(file, &fat, &mini_fat, err);
	}
	vec_free(&mini_fat_sectors);
	table_deinit(&fat);
	table_deinit(&mini_fat);
	return ok;
}

void compound_deinit(struct compound_file *file)
{
	vec_each (entry, &file->entries) {
		free(entry->name);
		vec_free(&entry->sectors);
	}
	vec_free(&file->entries);
}

/*
 * Turns an offset in a stream into one in the space that its sectors are numbered in. Shortens `size` to the bytes
 * that follow each other there, which are none past the end of the chain.
 */
static uint64_t locate(const struct compound_entry *stream, unsigned shift, uint64_t offset, size_t *size)
{
	uint64_t first = offset >> shift, end = first + 1;
	if (offset >= stream->size || first >= stream->sectors.count) {
		*size = 0;
		return 0;
	}
	const uint32_t *sectors = stream->sectors.items;
	uint64_t wanted = MIN(*size, stream->size - offset);
	while (end < stream->sectors.count && (end << shift) - offset < wanted && sectors[end] == sectors[end - 1] + 1)
		end++;
	*size = (size_t)MIN(wanted, (end << shift) - offset);
	return ((uint64_t)sectors[first] << shift) + (offset - (first << shift));
}

bool compound_read(const struct compound_file *file, const struct compound_entry *stream, uint64_t offset, void *buffer,
		   size_t size, size_t *got, struct error *err)
{
	for (*got = 0; *got < size;) {
		size_t step = size - *got, count;
		uint64_t position = offset + *got;
		const struct compound_entry *holder = stream;
		if (is_in_mini_stream(stream)) {
			position = locate(stream, MINI_SHIFT, position, &step);
			holder = &file->entries.items[0];
		}
		position = sector_offset(file, 0) + locate(holder, file->sector_shift, position, &step);
		if (!source_read(file->source, position, (uint8_t *)buffer + *got, step, &count, err))
			return false;
		if (!count)
			break;
		*got += count;
	}
	return true;
}

bool compound_read_all(const struct compound_file *file, const struct compound_entry *stream, size_t limit,
		       byte_vec *bytes, struct error *err)
{
	uint64_t present = MIN(stream->size, (uint64_t)stream->sectors.count << file->sector_shift);
	size_t size = (size_t)MIN(present, limit);
	vec_reserve(bytes, size);
	return compound_read(file, stream, 0, bytes->items, size, &bytes->count, err);
}
