/*
 * The streams that describe a whole PDB. Addresses here are RVAs of the layout that the records describe, which in an
 * image with OMAP is not the final one.
 */
#pragma once

#include "base/os/thread.h"
#include "base/text.h"
#include "pdb/identity.h"
#include "pdb/msf.h"

enum { STREAM_INFO = 1, STREAM_TPI, STREAM_DBI, STREAM_IPI, STREAM_ABSENT = 0xffff };

/* Symbols and types are framed alike. Positions in `body` count from the record's length field. */
struct cv_record {
	uint16_t kind;
	struct cursor body;
};

/* False at the end, or with `records` failed if they are damaged. */
static inline bool cv_next_record(struct cursor *records, struct cv_record *record)
{
	if (!cursor_left(records))
		return false;
	struct cursor peek = *records;
	record->body = cursor_split(records, (uint64_t)cursor_u16(&peek) + 2);
	cursor_skip(&record->body, 2);
	record->kind = cursor_u16(&record->body);
	records->failed |= record->body.failed;
	return !records->failed;
}

/* Padding may be missing at the very end. */
static inline void cv_skip_padding(struct cursor *c)
{
	cursor_skip(c, MIN(-c->pos & 3, cursor_left(c)));
}

/* Opens the items of sorted arrays. Of spans with one start, that of the lowest `order` is kept. */
struct pdb_span {
	uint64_t start;
	uint32_t size, order;
};

/* Sorts, drops the empty and the repeated, and returns how many are left. */
size_t pdb_spans_sort(void *items, size_t count, size_t item_size);
/* The item that covers `rva`, or NULL. */
void *pdb_spans_find(void *items, size_t count, size_t item_size, uint32_t rva);
#define spans_sort(vec) ((vec)->count = pdb_spans_sort((vec)->items, (vec)->count, vec_item_size(vec)))
#define spans_find(vec, rva) pdb_spans_find((vec)->items, (vec)->count, vec_item_size(vec), rva)

struct pdb_section {
	uint32_t rva, size;
	bool is_code;
};

struct pdb_module_entry {
	const char *name;
	uint32_t stream, symbols_size, old_lines_size, lines_size;
};

struct pdb_public {
	uint64_t rva;
	const char *name;
	uint16_t section;
	bool is_code;
};

struct pdb_publics {
	struct msf_stream stream;
	VEC(struct pdb_public) sorted; /* by address, and then by name */
};

struct pdb_types {
	struct msf_stream stream;
	uint32_t first_index;
	u32_vec offsets;
};

enum pdb_part { PART_NAMES, PART_PUBLICS, PART_IDS, PART_TYPES, PART_COUNT };

struct pdb {
	struct msf msf;
	struct pdb_facts facts;
	bool has_ids;
	uint32_t names_stream, symbols_stream;

	struct msf_stream dbi, omap_to_source, omap_from_source;
	VEC(struct pdb_section) sections;
	VEC(struct pdb_module_entry) modules;
	VEC(struct pdb_span) contributions; /* `order` is the module */

	/* Each part is loaded under the lock when a reader first needs it, and then never changes. */
	struct mutex lock;
	bool is_loaded[PART_COUNT], is_damaged[PART_COUNT];
	struct msf_stream names;
	struct pdb_publics publics;
	struct pdb_types ids, types;
};

/* False if the part is damaged; what could be read of it may still be used. */
bool pdb_load_part(struct pdb *pdb, enum pdb_part part);

bool pdb_read_info(struct pdb *pdb, struct error *err);
bool pdb_load_names(struct pdb *pdb);
/* NULL if there is no string at `offset`. */
const char *pdb_name_at(const struct pdb *pdb, uint32_t offset);

bool pdb_read_dbi(struct pdb *pdb, struct error *err);
/* False for a place outside the image, as that of code which the linker dropped. */
bool pdb_rva_of(const struct pdb *pdb, uint16_t section, uint32_t offset, uint32_t *rva);
/* An empty map changes nothing. False if the address has no counterpart. */
bool pdb_omap_translate(struct cursor map, uint32_t *rva);

bool pdb_load_publics(struct pdb *pdb);
/* The first of the publics at the nearest address up to `rva`, or NULL. */
const struct pdb_public *pdb_public_before(const struct pdb *pdb, uint32_t rva, bool *is_alone);

/* Appends a function id's qualified name, and loads the parts that this takes. False for damage. */
bool pdb_append_function_name(struct pdb *pdb, uint32_t id, text_buffer *name);
