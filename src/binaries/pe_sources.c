#include "binaries/pe_sources.h"

#include "binaries/dwarf_source.h"
#include "binaries/go_source.h"
#include "objects/go/program.h"
#include "objects/pe/pe_object.h"
#include "objects/pe/pe_symbols.h"

/* Go's tables and DWARF count from the preferred base. This asks such a source on behalf of those who have RVAs. */
struct rebased_source {
	struct symbol_source inner;
	uint64_t base;
};

static void resolve_rebased(void *state, struct frame_batch *batch)
{
	const struct rebased_source *source = state;
	const uint64_t *rvas = batch->addresses;
	AUTO_FREE uint64_t *addresses = xcalloc(batch->count + 1, sizeof *addresses);
	for (size_t i = 0; i < batch->count; i++)
		addresses[i] = source->base + MIN(rvas[i], (uint64_t)UINT32_MAX);
	batch->addresses = addresses;
	source->inner.ops->resolve(source->inner.state, batch);
	batch->addresses = rvas;
}

static const char *rebased_problem(const void *state)
{
	const struct rebased_source *source = state;
	return source->inner.ops->problem ? source->inner.ops->problem(source->inner.state) : NULL;
}

static void close_rebased(void *state)
{
	struct rebased_source *source = state;
	source->inner.ops->close(source->inner.state);
	free(source);
}

static void add_rebased(struct module_symbols *symbols, const struct pe_file *file, struct symbol_source inner)
{
	static const struct symbol_source_ops ops = {resolve_rebased, rebased_problem, close_rebased};
	struct rebased_source *source = xmalloc(sizeof *source);
	*source = (struct rebased_source){inner, file->preferred_base};
	vec_push(&symbols->sources, (struct symbol_source){&ops, source, inner.name, file->path, false});
}

static void resolve_table(void *state, struct frame_batch *batch)
{
	symbol_table_resolve(state, batch);
}

static void close_table(void *state)
{
	symbol_table_deinit(state);
	free(state);
}

static void add_tables(struct module_symbols *symbols, const struct pe_file *file)
{
	static const struct symbol_source_ops ops = {.resolve = resolve_table, .close = close_table};
	struct symbol_table *coff = xcalloc(1, sizeof *coff);
	bool is_complete = pe_read_coff_symbols(file, coff);
	if (coff->symbols.count)
		vec_push(&symbols->sources, (struct symbol_source){&ops, coff, "coff", file->path, !is_complete});
	else
		close_table(coff);
	struct symbol_table *exports = xcalloc(1, sizeof *exports);
	pe_read_exports(file, exports);
	vec_push(&symbols->sources, (struct symbol_source){&ops, exports, "exports", file->path, true});
}

void symbols_add_pe_sources(struct module_symbols *symbols, const struct pe_file *file)
{
	const struct object *object = symbols_add_object(symbols, object_of_pe(file));
	struct symbol_source go;
	if (go_source_open(&go, symbols, object))
		add_rebased(symbols, file, go);
	if (object_section(object, ".debug_info") || object_section(object, ".zdebug_info"))
		add_rebased(symbols, file, dwarf_symbol_source(symbols, object, file->path, 0));
	add_tables(symbols, file);
	if (go_is_linker_of(object))
		vec_push(&symbols->sources, go_touch_up_source(file->path));
}
