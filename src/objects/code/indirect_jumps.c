/*
 * A table's address may be loaded far from its jump, such as before an interpreter's loop. But it is the same on every
 * path to the jump, so any one path will do: a walk from the entry visits each instruction once, with the registers of
 * the first path that reaches it, and goes on into the cases of each table that it finds.
 *
 * A jump without a table is a tail call if the function's frame is gone by then.
 */
#include "objects/code/indirect_jumps.h"

#include "objects/code/register_values.h"

/* Paths that wait to be followed: to one instruction, or to each of a run of the listing's cases. */
struct fork {
	struct path path;
	uint32_t next, end;
	bool is_table;
};

struct walk {
	struct listing *listing;
	struct table_reader tables;
	struct register_values values;
	VEC(struct fork) forks, doubtful;
	bool *is_visited;
};

static bool is_open_jump(const struct listed *listed)
{
	return listed->decoded.operation == OPERATION_INDIRECT_JUMP && !listed->is_tail_call && listed->table == NO_ID;
}

/* In order of address, whatever the flow: an address and the instructions that complete it are seldom far apart. */
static void collect_references(struct walk *w)
{
	struct path path = register_values_start(&w->values);
	for (uint32_t i = 0; i < w->listing->code.count; i++) {
		const struct effect *e = &w->listing->code.items[i].decoded.effect;
		uint32_t source = path.registers[e->base];
		const struct value *value = register_values_step(&w->values, &path, i);
		bool completes_page = e->kind == EFFECT_OFFSET && value->kind == VALUE_CONSTANT &&
				      w->listing->code.items[source].decoded.effect.kind == EFFECT_NUMBER;
		if (e->kind == EFFECT_ADDRESS || completes_page ||
		    (e->kind == EFFECT_LOAD && value->kind == VALUE_ENTRY))
			vec_push(&w->tables.references, value->table.address);
	}
	vec_sort_by_key(&w->tables.references);
	pair_map_deinit(&w->values.spills);
	w->values.spills = (struct pair_map){0};
}

static bool attach_table(struct walk *w, struct listed *jump, uint32_t index, const struct path *path)
{
	struct jump_table table = w->listing->tables.items[index];
	if (!table.count || table.count > w->tables.budget)
		return false;
	w->tables.budget -= table.count;
	jump->table = index;
	vec_push(&w->forks, (struct fork){*path, table.first, table.first + table.count, true});
	return true;
}

static void resolve_jump(struct walk *w, struct listed *jump, const struct value *target, const struct path *path)
{
	struct table_shape shape = target->table;
	bool is_entry = target->kind == VALUE_ENTRY;
	if (is_entry && target->join != path->join) {
		shape.limit = 0;
		shape.is_checked = false;
	}
	if (is_entry && (shape.base || shape.width == 8)) {
		uint32_t index = table_reader_read(&w->tables, &shape);
		if (attach_table(w, jump, index, path) || w->listing->tables.items[index].count || !w->tables.budget)
			return;
	}
	bool is_computed = (is_entry && shape.base) || target->kind == VALUE_ELEMENT;
	bool is_label = target->kind == VALUE_CONSTANT && listing_mark(w->listing, shape.address);
	jump->is_tail_call = path->stack_depth <= 0 && !is_computed && !is_label;
}

static bool is_join(const struct listing *listing, uint32_t i)
{
	uint8_t marks = listing_marks_of(listing, &listing->code.items[i]);
	bool is_run_into = i && listing->code.items[i - 1].goes_on && !listing->code.items[i - 1].is_dead;
	return marks & (MARK_SECOND_LABEL | MARK_CASE) || (marks & MARK_LABEL && is_run_into);
}

static void follow(struct walk *w, struct path path, uint32_t i)
{
	for (; !w->is_visited[i]; i++) {
		struct listed *listed = &w->listing->code.items[i];
		const struct decoded *d = &listed->decoded;
		w->is_visited[i] = true;
		if (is_join(w->listing, i)) {
			path.join = i + 1;
			path.check = path.comparison = 0;
		}
		const struct value *value = register_values_step(&w->values, &path, i);
		if (d->effect.kind == EFFECT_LOAD && value->kind == VALUE_ENTRY)
			table_reader_note_data(&w->tables, value->table.address);
		if (is_open_jump(listed))
			resolve_jump(w, listed, value, &path);
		if (decoded_is_direct_jump(d) && !listed->is_tail_call && listed->target != NO_ID &&
		    !w->is_visited[listed->target]) {
			vec_push(&w->forks, (struct fork){path, listed->target, listed->target + 1, false});
			register_values_branch(&w->values, &vec_last(&w->forks)->path, d->condition, true);
		}
		register_values_branch(&w->values, &path, d->condition, false);
		if (!listed->goes_on)
			return;
		/* If this call never returns after all, what follows has another way in, which must come first. */
		if (decoded_is_call(d) && listing_marks_of(w->listing, listed + 1)) {
			vec_push(&w->doubtful, (struct fork){path, i + 1, i + 2, false});
			return;
		}
	}
}

static void follow_forks(struct walk *w)
{
	while (w->forks.count || w->doubtful.count) {
		if (!w->forks.count)
			vec_push(&w->forks, w->doubtful.items[--w->doubtful.count]);
		struct fork *fork = vec_last(&w->forks);
		uint32_t i = fork->is_table ? w->listing->cases.items[fork->next] : fork->next;
		w->forks.count -= ++fork->next == fork->end;
		if (!w->is_visited[i])
			follow(w, fork->path, i);
	}
}

/* The largest array of the function's own labels that it refers to, other than a switch's; or NO_ID. */
static uint32_t find_label_table(struct walk *w)
{
	struct listing *listing = w->listing;
	struct pair_map switches = {0};
	vec_each (shape, &w->tables.shapes)
		if (shape->is_checked || shape->base)
			pair_map_put(&switches, 0, shape->address, 0);
	uint32_t best = NO_ID, most = 1;
	vec_each (address, &w->tables.references) {
		if (pair_map_get(&switches, 0, *address) != NO_ID || listing_mark(listing, *address))
			continue;
		uint32_t index = table_reader_read(&w->tables, &(struct table_shape){*address, .width = 8});
		if (listing->tables.items[index].count > most) {
			most = listing->tables.items[index].count;
			best = index;
		}
	}
	pair_map_deinit(&switches);
	return best;
}

/* Threaded code copies labels from their table into its program, and later jumps to what it finds there. */
static void resolve_threaded_jumps(struct walk *w, const struct path *unknown)
{
	uint32_t table = NO_ID;
	vec_each (listed, &w->listing->code) {
		if (!is_open_jump(listed))
			continue;
		if (table == NO_ID && (table = find_label_table(w)) == NO_ID)
			return;
		attach_table(w, listed, table, unknown);
	}
}

static void walk_function(struct walk *w)
{
	struct listing *listing = w->listing;
	struct path path = register_values_start(&w->values);
	uint32_t entry = listing_find(listing, listing->entry);
	if (entry != NO_ID)
		follow(w, path, entry);
	follow_forks(w);
	path.stack_depth = 1; /* what no path reaches, such as a landing pad, runs in the function's frame */
	for (uint32_t i = 0; i < listing->code.count && !listing->has_new_data; i++) {
		if (!w->is_visited[i] && !listing->code.items[i].is_dead) {
			follow(w, path, i);
			follow_forks(w);
		}
	}
	resolve_threaded_jumps(w, &path);
}

void indirect_jumps_resolve(struct listing *listing)
{
	bool has_any = false;
	vec_each (listed, &listing->code)
		has_any |= is_open_jump(listed);
	if (!has_any)
		return;
	struct walk w = {.listing = listing, .is_visited = xcalloc(listing->code.count, sizeof *w.is_visited)};
	table_reader_init(&w.tables, listing);
	register_values_init(&w.values, listing);
	collect_references(&w);
	walk_function(&w);
	register_values_deinit(&w.values);
	table_reader_deinit(&w.tables);
	vec_free(&w.forks);
	vec_free(&w.doubtful);
	free(w.is_visited);
}
