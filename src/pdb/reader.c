/* From an address to frames. */
#include <strings.h>

#include "base/arena.h"
#include "pdb/module.h"
#include "pdb/pdb.h"

#define IMPORTED_ID 0x80000000U
/* Many ids can share one long scope, so the file's size does not bound their joined names. */
enum { MAX_NAME_BYTES = 1 << 30 };

struct pdb_reader {
	struct pdb *pdb;
	struct pdb_module **modules; /* each NULL until needed */
	bool has_part[PART_COUNT], met_damage, cut_a_chain;
	struct arena arena;
	size_t name_bytes;
	text_vec inlinee_names;
	struct pair_map inlinee_name_of;
};

/* What stands at an address. Any of the pointers may be NULL. */
struct address_owner {
	const struct pdb_span *contribution;
	struct pdb_module *module;
	const struct pdb_chunk *chunk;
	const struct pdb_procedure *procedure;
};

struct pdb_reader *pdb_reader_create(struct pdb *pdb)
{
	struct pdb_reader *reader = xcalloc(1, sizeof *reader);
	reader->pdb = pdb;
	reader->modules = xcalloc(pdb->modules.count + 1, sizeof(struct pdb_module *));
	return reader;
}

void pdb_reader_destroy(struct pdb_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->pdb->modules.count; i++)
		pdb_module_destroy(reader->modules[i]);
	free(reader->modules);
	arena_deinit(&reader->arena);
	vec_free(&reader->inlinee_names);
	pair_map_deinit(&reader->inlinee_name_of);
	free(reader);
}

bool pdb_reader_met_damage(const struct pdb_reader *reader)
{
	return reader->met_damage;
}

bool pdb_reader_cut_a_chain(const struct pdb_reader *reader)
{
	return reader->cut_a_chain;
}

static void need_part(struct pdb_reader *reader, enum pdb_part part)
{
	if (!reader->has_part[part] && !pdb_load_part(reader->pdb, part))
		reader->met_damage = true;
	reader->has_part[part] = true;
}

static struct pdb_module *module_at(struct pdb_reader *reader, size_t index)
{
	if (!reader->modules[index]) {
		reader->modules[index] = pdb_module_read(reader->pdb, &reader->pdb->modules.items[index]);
		reader->met_damage |= reader->modules[index]->is_damaged;
	}
	return reader->modules[index];
}

static struct address_owner owner_of(struct pdb_reader *reader, uint32_t rva)
{
	struct address_owner owner = {.contribution = spans_find(&reader->pdb->contributions, rva)};
	if (!owner.contribution || owner.contribution->order >= reader->pdb->modules.count)
		return owner;
	owner.module = module_at(reader, owner.contribution->order);
	owner.chunk = spans_find(&owner.module->chunks, rva);
	if (owner.chunk)
		owner.procedure = &owner.module->procedures.items[owner.chunk->procedure];
	return owner;
}

static uint32_t follow_import(struct pdb_reader *reader, const struct pdb_module *module, uint32_t id)
{
	const struct pdb *pdb = reader->pdb;
	uint32_t name_offset, local_id;
	need_part(reader, PART_NAMES);
	const char *name = pdb_find_import(module, id, &name_offset, &local_id) ? pdb_name_at(pdb, name_offset) : NULL;
	for (size_t i = 0; name && i < pdb->modules.count; i++)
		if (strcasecmp(pdb->modules.items[i].name, name) == 0)
			return pdb_find_export(module_at(reader, i), local_id);
	return NO_ID;
}

static const char *inlinee_name(struct pdb_reader *reader, const struct address_owner *owner, uint32_t id)
{
	uint32_t scope = id & IMPORTED_ID ? owner->contribution->order : 0;
	uint32_t known = pair_map_get(&reader->inlinee_name_of, scope, id);
	if (known != NO_ID)
		return reader->inlinee_names.items[known];
	uint32_t global_id = id & IMPORTED_ID ? follow_import(reader, owner->module, id) : id;
	text_buffer text = {0};
	const char *name = NULL;
	if (reader->name_bytes < MAX_NAME_BYTES && pdb_append_function_name(reader->pdb, global_id, &text))
		name = arena_strndup(&reader->arena, text.items, text.count);
	reader->name_bytes += text.count;
	reader->met_damage |= !name;
	vec_free(&text);
	pair_map_put(&reader->inlinee_name_of, scope, id, reader->inlinee_names.count);
	vec_push(&reader->inlinee_names, name);
	return name;
}

/* A public has no size. It ends with its section or contribution, and where a procedure takes over. */
static const char *public_covering(struct pdb_reader *reader, const struct address_owner *owner, uint32_t rva)
{
	const struct pdb *pdb = reader->pdb;
	bool is_alone;
	const struct pdb_public *public = pdb_public_before(pdb, rva, &is_alone);
	if (!public || !public->is_code)
		return NULL;
	const struct pdb_section *section = &pdb->sections.items[public->section - 1];
	if (rva - section->rva >= section->size)
		return NULL;
	if (pdb->contributions.count && (!owner->contribution || public->rva < owner->contribution->start))
		return NULL;
	size_t before = owner->module ? vec_count_up_to(&owner->module->chunks, rva) : 0;
	return before && owner->module->chunks.items[before - 1].span.start >= public->rva ? NULL : public->name;
}

static struct pdb_frame outer_names(struct pdb_reader *reader, const struct address_owner *owner, uint32_t rva)
{
	need_part(reader, PART_PUBLICS);
	if (!owner->procedure)
		return (struct pdb_frame){.linker_name = public_covering(reader, owner, rva)};
	bool is_alone = false;
	const struct pdb_public *public = pdb_public_before(reader->pdb, owner->procedure->rva, &is_alone);
	bool is_its_own = public && is_alone && public->rva == owner->procedure->rva;
	return (struct pdb_frame){.name = owner->procedure->name, .linker_name = is_its_own ? public->name : NULL};
}

static void set_place(struct pdb_reader *reader, struct pdb_module *module, struct pdb_source_position place,
		      struct pdb_frame *frame)
{
	if (place.file != NO_ID)
		need_part(reader, PART_NAMES);
	frame->file = pdb_file_name(reader->pdb, module, place.file);
	frame->line = place.line;
}

/* Follows frames[0] with the calls inlined into it, outermost first, and counts them all. */
static size_t add_inlined(struct pdb_reader *reader, const struct address_owner *owner, uint32_t rva,
			  struct pdb_frame *frames, size_t capacity)
{
	size_t count = 1;
	const struct pdb_inline_range *range;
	for (uint32_t site = 0; (range = pdb_inline_at(owner->module, owner->chunk->procedure, site, rva));
	     site = range->site) {
		const char *name = inlinee_name(reader, owner, range->inlinee);
		/* Stop at an inlined call without a name: skipping it would show a call that was never made. */
		if (!name)
			break;
		if (count == capacity) {
			reader->cut_a_chain = true;
			break;
		}
		frames[count] = (struct pdb_frame){.name = name, .start_line = range->start_line};
		set_place(reader, owner->module, range->place, &frames[count++]);
	}
	return count;
}

size_t pdb_resolve(struct pdb_reader *reader, uint32_t rva, struct pdb_frame *frames, size_t capacity)
{
	if (!capacity || !pdb_omap_translate(reader->pdb->omap_to_source.bytes, &rva))
		return 0;
	struct address_owner owner = owner_of(reader, rva);
	bool is_trampoline = owner.procedure && !owner.procedure->name;
	if (is_trampoline) {
		rva = owner.procedure->target;
		owner = owner_of(reader, rva);
	}
	frames[0] = outer_names(reader, &owner, rva);
	if (!frames[0].name && !frames[0].linker_name)
		return 0;
	if (is_trampoline || !owner.procedure)
		return 1;
	set_place(reader, owner.module, pdb_position_at(owner.module, rva), &frames[0]);
	frames[0].start_line = pdb_start_line_at(owner.module, owner.procedure->rva);
	size_t count = add_inlined(reader, &owner, rva, frames, capacity);
	reader->met_damage |= owner.module->is_damaged;
	for (size_t i = 0; i < count / 2; i++) {
		struct pdb_frame outer = frames[i];
		frames[i] = frames[count - 1 - i];
		frames[count - 1 - i] = outer;
	}
	return count;
}

void pdb_each_symbol(struct pdb_reader *reader, void (*visit)(void *context, const struct pdb_symbol *symbol),
		     void *context)
{
	const struct pdb *pdb = reader->pdb;
	need_part(reader, PART_PUBLICS);
	vec_each (public, &pdb->publics.sorted) {
		struct pdb_symbol symbol = {(uint32_t) public->rva, public->name, public->is_code, true};
		if (pdb_omap_translate(pdb->omap_from_source.bytes, &symbol.rva))
			visit(context, &symbol);
	}
	for (size_t i = 0; i < pdb->modules.count; i++) {
		const struct pdb_module *module = module_at(reader, i);
		vec_each (procedure, &module->procedures) {
			bool is_alone;
			const struct pdb_public *public = pdb_public_before(pdb, procedure->rva, &is_alone);
			struct pdb_symbol symbol = {procedure->rva, procedure->name, true, false};
			if (symbol.name && !(public && public->rva == symbol.rva) &&
			    pdb_omap_translate(pdb->omap_from_source.bytes, &symbol.rva))
				visit(context, &symbol);
		}
	}
}
