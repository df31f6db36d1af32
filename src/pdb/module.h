/* What one object file gave to a PDB. Lookups fill caches, so a module belongs to one thread. */
#pragma once

#include "base/hash.h"
#include "pdb/streams.h"

enum {
	S_THUNK32 = 0x1102,
	S_LPROC32 = 0x110f,
	S_GPROC32 = 0x1110,
	S_TRAMPOLINE = 0x112c,
	S_SEPCODE = 0x1132,
	S_LPROC32_ID = 0x1146,
	S_GPROC32_ID = 0x1147,
	S_INLINESITE = 0x114d,
	S_INLINESITE_END = 0x114e,
	S_LPROC32_DPC = 0x1155,
	S_LPROC32_DPC_ID = 0x1156,
	S_INLINESITE2 = 0x115d,
};

/* `file` is an offset into the module's checksums. A line is 0, and a file NO_ID, if unknown. */
struct pdb_source_position {
	uint32_t file, line;
};

/* A run of code of one inlined call. */
struct pdb_inline_range {
	uint64_t key; /* the enclosing site, or 0 for the procedure, above the RVA */
	uint32_t size, site, inlinee, start_line;
	struct pdb_source_position place;
};

/* A procedure, a thunk, or a trampoline, which has a target in place of a name. */
struct pdb_procedure {
	const char *name;
	uint32_t rva, size, target;
	uint32_t children_start, children_end; /* in the module's symbols */
	uint32_t cold_chunk_count;
	bool has_read_sites;
	VEC(struct pdb_inline_range) inline_ranges;
};

/* A procedure's own code, or a cold part that was moved away from it. */
struct pdb_chunk {
	struct pdb_span span;
	uint32_t procedure;
};

struct pdb_line {
	uint64_t key; /* the offset in the table, above the entry's number */
	struct pdb_source_position place;
};

struct pdb_line_table {
	struct pdb_span span;
	struct cursor unread_blocks;
	VEC(struct pdb_line) lines;
};

struct pdb_module {
	struct msf_stream stream;
	struct cursor symbols, checksums, imports, exports;
	bool is_damaged;
	VEC(struct pdb_procedure) procedures;
	VEC(struct pdb_chunk) chunks;
	VEC(struct pdb_span) cold_chunks;
	struct pair_map cold_chunk_of; /* from a procedure and a chunk's number, from 1 */
	VEC(struct pdb_line_table) line_tables;
	VEC(struct pdb_source_position) inlinee_starts;
	struct pair_map inlinee_start_of;
};

struct pdb_module *pdb_module_read(struct pdb *pdb, const struct pdb_module_entry *entry);
void pdb_module_destroy(struct pdb_module *module);

void pdb_read_subsections(const struct pdb *pdb, struct pdb_module *module, struct cursor subsections);
struct pdb_source_position pdb_position_at(struct pdb_module *module, uint32_t rva);
uint32_t pdb_start_line_at(struct pdb_module *module, uint32_t rva);
/* 0 for the numbers that only steer a debugger. */
uint32_t pdb_source_line(uint32_t line);
/* Needs PART_NAMES. NULL if unknown. */
const char *pdb_file_name(const struct pdb *pdb, struct pdb_module *module, uint32_t file);
/* Follows an id with bit 31 set to the name offset of the module that has it, and the id that it has there. */
bool pdb_find_import(const struct pdb_module *module, uint32_t id, uint32_t *module_name, uint32_t *local_id);
/* NO_ID if the module does not export it. */
uint32_t pdb_find_export(const struct pdb_module *module, uint32_t local_id);

/* The call at `rva` that is inlined directly into `site`, which is 0 for the procedure itself. NULL if none. */
const struct pdb_inline_range *pdb_inline_at(struct pdb_module *module, uint32_t procedure, uint32_t site,
					     uint32_t rva);
