/* A module's outermost symbols. */
#include "pdb/module.h"

enum { C13_SIGNATURE = 4 };

struct symbol_scan {
	const struct pdb *pdb;
	struct pdb_module *module;
	struct cursor records;
	struct pair_map latest_at; /* from an RVA to a procedure */
};

static void add_chunk(struct pdb_module *module, uint32_t rva, uint32_t size, size_t procedure)
{
	vec_push(&module->chunks, (struct pdb_chunk){{rva, size, (uint32_t)module->chunks.count}, (uint32_t)procedure});
}

static void add_procedure(struct symbol_scan *scan, struct pdb_procedure procedure)
{
	struct pdb_module *module = scan->module;
	pair_map_put(&scan->latest_at, 0, procedure.rva, module->procedures.count);
	add_chunk(module, procedure.rva, procedure.size, module->procedures.count);
	vec_push(&module->procedures, procedure);
}

static void read_procedure(struct symbol_scan *scan, struct cursor *body, bool is_thunk)
{
	struct pdb_procedure procedure = {.children_start = (uint32_t)scan->records.pos};
	cursor_seek(body, 8);
	uint32_t end = cursor_u32(body);
	cursor_seek(body, 16);
	if (!is_thunk) {
		procedure.size = cursor_u32(body);
		cursor_seek(body, 32);
	}
	uint32_t offset = cursor_u32(body);
	uint16_t section = cursor_u16(body);
	if (is_thunk)
		procedure.size = cursor_u16(body);
	cursor_skip(body, 1);
	procedure.name = cursor_string(body);

	bool has_end = end >= scan->records.pos && end <= scan->records.size;
	if (has_end)
		cursor_seek(&scan->records, end);
	scan->module->is_damaged |= end && !has_end;
	procedure.children_end = (uint32_t)scan->records.pos;
	if (*procedure.name && pdb_rva_of(scan->pdb, section, offset, &procedure.rva))
		add_procedure(scan, procedure);
}

static void read_trampoline(struct symbol_scan *scan, struct cursor *body)
{
	cursor_seek(body, 6);
	struct pdb_procedure stub = {.size = cursor_u16(body)};
	uint32_t offset = cursor_u32(body), target_offset = cursor_u32(body);
	uint16_t section = cursor_u16(body), target_section = cursor_u16(body);
	if (pdb_rva_of(scan->pdb, section, offset, &stub.rva) &&
	    pdb_rva_of(scan->pdb, target_section, target_offset, &stub.target))
		add_procedure(scan, stub);
}

static void read_separated_code(struct symbol_scan *scan, struct cursor *body)
{
	struct pdb_module *module = scan->module;
	cursor_seek(body, 12);
	uint32_t size = cursor_u32(body), rva, owner_rva;
	cursor_skip(body, 4);
	uint32_t offset = cursor_u32(body), owner_offset = cursor_u32(body);
	uint16_t section = cursor_u16(body), owner_section = cursor_u16(body);
	if (!pdb_rva_of(scan->pdb, section, offset, &rva) ||
	    !pdb_rva_of(scan->pdb, owner_section, owner_offset, &owner_rva))
		return;
	uint32_t owner = pair_map_get(&scan->latest_at, 0, owner_rva);
	if (owner >= module->procedures.count)
		return;
	uint32_t number = ++module->procedures.items[owner].cold_chunk_count;
	pair_map_put(&module->cold_chunk_of, owner, number, module->cold_chunks.count);
	vec_push(&module->cold_chunks, (struct pdb_span){.start = rva, .size = size});
	add_chunk(module, rva, size, owner);
}

static void read_symbols(const struct pdb *pdb, struct pdb_module *module)
{
	struct symbol_scan scan = {.pdb = pdb, .module = module, .records = module->symbols};
	if (scan.records.size && cursor_u32(&scan.records) != C13_SIGNATURE)
		scan.records.failed = true;
	for (struct cv_record record; cv_next_record(&scan.records, &record);) {
		switch (record.kind) {
		case S_LPROC32:
		case S_GPROC32:
		case S_LPROC32_ID:
		case S_GPROC32_ID:
		case S_LPROC32_DPC:
		case S_LPROC32_DPC_ID:
		case S_THUNK32:
			read_procedure(&scan, &record.body, record.kind == S_THUNK32);
			break;
		case S_TRAMPOLINE:
			read_trampoline(&scan, &record.body);
			break;
		case S_SEPCODE:
			read_separated_code(&scan, &record.body);
			break;
		default:
			break;
		}
		module->is_damaged |= record.body.failed;
	}
	module->is_damaged |= scan.records.failed;
	pair_map_deinit(&scan.latest_at);
	/* Of procedures that were folded into one, this keeps the first, as is done with their line tables. */
	spans_sort(&module->chunks);
}

struct pdb_module *pdb_module_read(struct pdb *pdb, const struct pdb_module_entry *entry)
{
	struct pdb_module *module = xcalloc(1, sizeof *module);
	if (entry->stream == STREAM_ABSENT)
		return module;
	module->is_damaged = !msf_read(&pdb->msf, entry->stream, &module->stream);
	struct cursor bytes = module->stream.bytes;
	module->symbols = cursor_split(&bytes, entry->symbols_size);
	cursor_skip(&bytes, entry->old_lines_size);
	read_symbols(pdb, module);
	pdb_read_subsections(pdb, module, cursor_split(&bytes, entry->lines_size));
	return module;
}

void pdb_module_destroy(struct pdb_module *module)
{
	if (!module)
		return;
	vec_each (procedure, &module->procedures)
		vec_free(&procedure->inline_ranges);
	vec_each (table, &module->line_tables)
		vec_free(&table->lines);
	vec_free(&module->procedures);
	vec_free(&module->chunks);
	vec_free(&module->cold_chunks);
	vec_free(&module->line_tables);
	vec_free(&module->inlinee_starts);
	pair_map_deinit(&module->cold_chunk_of);
	pair_map_deinit(&module->inlinee_start_of);
	msf_stream_deinit(&module->stream);
	free(module);
}
