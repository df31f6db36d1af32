#include "objects/symbol_table.h"

#include "base/text.h"

/* Bounds a lookup among aliases and nested symbols. */
enum { MAX_OVERLAPPING = 4096 };

void symbol_table_finish(struct symbol_table *table)
{
	vec_sort_by_key(&table->symbols);
	struct symbol *symbols = table->symbols.items;
	uint64_t next = UINT64_MAX;
	for (size_t i = table->symbols.count; i-- > 0;) {
		if (symbols[i].is_open_ended)
			symbols[i].end = MIN(symbols[i].end, next);
		if (i && symbols[i - 1].address != symbols[i].address)
			next = symbols[i].address;
	}
	uint64_t reach = 0;
	vec_each (symbol, &table->symbols)
		symbol->reach = reach = MAX(reach, symbol->end);
}

/* Negative if `a` is the better name for an address that both cover. */
static int compare_candidates(const struct symbol *a, const struct symbol *b)
{
	const int orders[] = {
		COMPARE(a->is_open_ended, b->is_open_ended),
		COMPARE(b->address, a->address),
		COMPARE(a->binding == SYMBOL_LOCAL, b->binding == SYMBOL_LOCAL),
		COMPARE(strspn(a->name, "_"), strspn(b->name, "_")),
		COMPARE(a->binding, b->binding),
		COMPARE(strlen(a->name), strlen(b->name)),
	};
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (orders[i])
			return orders[i];
	return strcmp(a->name, b->name);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *best = NULL;
	size_t count = vec_count_up_to(&table->symbols, address);
	for (size_t back = 1; back <= MIN(count, (size_t)MAX_OVERLAPPING); back++) {
		const struct symbol *symbol = &table->symbols.items[count - back];
		if (symbol->reach <= address)
			break;
		if (address < symbol->end && (!best || compare_candidates(symbol, best) < 0))
			best = symbol;
	}
	return best;
}

/* Guards against the symbol of another function that the linker folded into the same code. */
static bool may_be_mangling_of(const char *symbol, const char *name)
{
	if (!text_starts_with(symbol, "_Z"))
		return false;
	if (strstr(name, "operator"))
		return true;
	AUTO_FREE char *qualified = xstrndup(name, strcspn(name, "<"));
	const char *colon = strrchr(qualified, ':');
	const char *identifier = colon ? colon + 1 : qualified;
	return strstr(symbol, identifier + (*identifier == '~')) != NULL;
}

/* GCC's DWARF has no linkage name for C++ functions that are local to their file, and assembly may have no name. */
static void complete_frame(struct frame_batch *batch, struct source_frame *frame, const char *symbol)
{
	if (!frame->name)
		frame->linkage_name = symbol;
	else if (may_be_mangling_of(symbol, frame->name)) /* without a suffix such as ".cold", as DWARF would have it */
		frame->linkage_name = arena_strndup(&batch->strings, symbol, strcspn(symbol, "."));
}

void symbol_table_resolve(const struct symbol_table *table, struct frame_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		struct frame_span span = batch->spans[i];
		struct source_frame *physical = span.count ? &batch->frames.items[span.first + span.count - 1] : NULL;
		if (physical && physical->linkage_name)
			continue;
		const struct symbol *symbol = symbol_table_find(table, batch->addresses[i]);
		if (symbol && physical) {
			complete_frame(batch, physical, symbol->name);
		} else if (symbol) {
			vec_push(&batch->frames, (struct source_frame){.linkage_name = symbol->name});
			frame_batch_answer(batch, i, batch->frames.count - 1);
		}
	}
}

void symbol_table_deinit(struct symbol_table *table)
{
	vec_free(&table->symbols);
	arena_deinit(&table->names);
}
