#include "pgo/counts/laplacian.h"

#include "base/hash.h"
#include "base/macros.h"

enum { EARLY_ENTRIES = 6, MAX_DEGREE = 128, PAIRS_PER_CONDUCTOR = 16, PAIRS_FOR_ANY_GRAPH = 1 << 17 };

struct elimination {
	uint32_t node, degree;
	double resistance; /* from the node to all its neighbours together */
};

struct neighbour {
	uint32_t node, entry;
	double share; /* of the eliminated node's conductance */
};

/* Entry `e` is in the lists of its two nodes as the halves 2e and 2e + 1. */
struct half_entry {
	uint32_t other, next;
};

struct planned_node {
	uint32_t first_half, degree;
	bool is_eliminated;
	uint8_t early_count;
	uint32_t early_halves[EARLY_ENTRIES]; /* its first ones, which spare most lookups the hash table's cache miss */
};

struct queued_node {
	uint32_t node, next;
};

struct planner {
	struct laplacian *laplacian;
	struct planned_node *nodes;
	VEC(struct half_entry) halves;
	struct pair_map entry_by_ends; /* of the entries that are early in neither node */
	/* A list for each degree. A node is listed again when its degree changes, and stale items are passed over. */
	VEC(struct queued_node) queue;
	uint32_t first_of_degree[MAX_DEGREE + 1], least_degree;
};

static void add_half(struct planner *p, uint32_t node, uint32_t other)
{
	struct planned_node *planned = &p->nodes[node];
	vec_push(&p->halves, (struct half_entry){other, planned->first_half});
	planned->first_half = (uint32_t)p->halves.count - 1;
	planned->degree++;
	if (planned->early_count < EARLY_ENTRIES)
		planned->early_halves[planned->early_count++] = planned->first_half;
}

static uint32_t early_entry(const struct planner *p, uint32_t node, uint32_t other)
{
	const struct planned_node *planned = &p->nodes[node];
	for (uint8_t i = 0; i < planned->early_count; i++)
		if (p->halves.items[planned->early_halves[i]].other == other)
			return planned->early_halves[i] / 2;
	return NO_ID;
}

static uint32_t entry_between(struct planner *p, uint32_t a, uint32_t b)
{
	bool is_late = p->nodes[a].early_count == EARLY_ENTRIES && p->nodes[b].early_count == EARLY_ENTRIES;
	uint32_t entry = early_entry(p, a, b);
	if (entry == NO_ID)
		entry = early_entry(p, b, a);
	if (entry == NO_ID && is_late)
		entry = pair_map_get(&p->entry_by_ends, MIN(a, b), MAX(a, b));
	if (entry != NO_ID)
		return entry;
	entry = (uint32_t)(p->halves.count / 2);
	if (is_late)
		pair_map_put(&p->entry_by_ends, MIN(a, b), MAX(a, b), entry);
	add_half(p, a, b);
	add_half(p, b, a);
	return entry;
}

static void enqueue(struct planner *p, uint32_t node)
{
	uint32_t degree = p->nodes[node].degree;
	if (degree > MAX_DEGREE)
		return;
	vec_push(&p->queue, (struct queued_node){node, p->first_of_degree[degree]});
	p->first_of_degree[degree] = (uint32_t)p->queue.count - 1;
	p->least_degree = MIN(p->least_degree, degree);
}

static uint32_t take_least_connected(struct planner *p)
{
	while (p->least_degree <= MAX_DEGREE) {
		uint32_t *first = &p->first_of_degree[p->least_degree];
		if (*first == NO_ID) {
			p->least_degree++;
			continue;
		}
		struct queued_node item = p->queue.items[*first];
		*first = item.next;
		if (!p->nodes[item.node].is_eliminated && p->nodes[item.node].degree == p->least_degree)
			return item.node;
	}
	return NO_ID;
}

static void plan_elimination(struct planner *p, uint32_t node)
{
	struct laplacian *l = p->laplacian;
	size_t first = l->neighbours.count;
	p->nodes[node].is_eliminated = true;
	for (uint32_t half = p->nodes[node].first_half; half != NO_ID; half = p->halves.items[half].next) {
		uint32_t other = p->halves.items[half].other;
		if (!p->nodes[other].is_eliminated)
			vec_push(&l->neighbours, (struct neighbour){.node = other, .entry = half / 2});
	}
	vec_push(&l->steps, (struct elimination){.node = node, .degree = (uint32_t)(l->neighbours.count - first)});
	const struct neighbour *neighbours = l->neighbours.items;
	for (size_t i = first; i < l->neighbours.count; i++)
		for (size_t j = first; j < i; j++)
			vec_push(&l->pairs, entry_between(p, neighbours[i].node, neighbours[j].node));
	for (size_t i = first; i < l->neighbours.count; i++) {
		p->nodes[neighbours[i].node].degree--;
		enqueue(p, neighbours[i].node);
	}
}

bool laplacian_init(struct laplacian *l, uint32_t node_count, const struct conductor *conductors, size_t count)
{
	*l = (struct laplacian){0};
	struct planner p = {.laplacian = l, .nodes = xcalloc(node_count, sizeof *p.nodes)};
	memset(p.first_of_degree, 0xff, sizeof p.first_of_degree);
	vec_reserve(&l->neighbours, count);
	vec_reserve(&l->pairs, count);
	vec_reserve(&p.halves, 4 * count);
	vec_reserve(&p.queue, node_count + 2 * count);
	for (uint32_t node = 0; node < node_count; node++)
		p.nodes[node].first_half = NO_ID;
	for (const struct conductor *c = conductors; c < conductors + count; c++)
		vec_push(&l->given, c->from == c->to ? NO_ID : entry_between(&p, c->from, c->to));
	for (uint32_t node = 0; node < node_count; node++)
		enqueue(&p, node);
	size_t most_pairs = PAIRS_FOR_ANY_GRAPH + PAIRS_PER_CONDUCTOR * count;
	for (uint32_t node; l->pairs.count <= most_pairs && (node = take_least_connected(&p)) != NO_ID;)
		plan_elimination(&p, node);
	vec_reserve(&l->entries, p.halves.count / 2);
	l->entries.count = p.halves.count / 2;
	free(p.nodes);
	vec_free(&p.halves);
	vec_free(&p.queue);
	pair_map_deinit(&p.entry_by_ends);
	return l->steps.count == node_count;
}

void laplacian_deinit(struct laplacian *l)
{
	vec_free(&l->steps);
	vec_free(&l->neighbours);
	vec_free(&l->pairs);
	vec_free(&l->given);
	vec_free(&l->entries);
}

/* A star of conductors acts as a mesh between its ends. */
void laplacian_factor(struct laplacian *l, const double *conductances)
{
	double *entries = l->entries.items;
	memset(entries, 0, l->entries.count * sizeof *entries);
	for (size_t i = 0; i < l->given.count; i++)
		if (l->given.items[i] != NO_ID)
			entries[l->given.items[i]] += conductances[i];
	struct neighbour *star = l->neighbours.items;
	const uint32_t *pair = l->pairs.items;
	vec_each (step, &l->steps) {
		double sum = 0;
		for (uint32_t i = 0; i < step->degree; i++)
			sum += entries[star[i].entry];
		step->resistance = sum > 0 ? 1 / sum : 0;
		for (uint32_t i = 0; i < step->degree; i++) {
			double conductance = entries[star[i].entry];
			star[i].share = conductance * step->resistance;
			for (uint32_t j = 0; j < i; j++)
				entries[*pair++] += conductance * star[j].share;
		}
		star += step->degree;
	}
}

void laplacian_solve(const struct laplacian *l, double *nodes)
{
	const struct neighbour *neighbour = l->neighbours.items;
	vec_each (step, &l->steps)
		for (uint32_t i = 0; i < step->degree; i++, neighbour++)
			nodes[neighbour->node] += neighbour->share * nodes[step->node];
	for (size_t s = l->steps.count; s--;) {
		const struct elimination *step = &l->steps.items[s];
		double potential = nodes[step->node] * step->resistance;
		for (uint32_t i = 0; i < step->degree; i++) {
			neighbour--;
			potential += neighbour->share * nodes[neighbour->node];
		}
		nodes[step->node] = potential;
	}
}

/* Puts the nodes back in reverse. A node's resistance to its neighbours follows from theirs to each other. */
void laplacian_invert(struct laplacian *l, double *resistances)
{
	double *entries = l->entries.items;
	const struct neighbour *star = l->neighbours.items + l->neighbours.count;
	const uint32_t *pairs = l->pairs.items + l->pairs.count;
	for (size_t s = l->steps.count; s--;) {
		const struct elimination *step = &l->steps.items[s];
		star -= step->degree;
		pairs -= step->degree * (step->degree - 1) / 2;
		const uint32_t *pair = pairs;
		double spread = 0;
		for (uint32_t i = 0; i < step->degree; i++) {
			entries[star[i].entry] = 0;
			for (uint32_t j = 0; j < i; j++) {
				double between = entries[*pair++];
				entries[star[i].entry] += star[j].share * between;
				entries[star[j].entry] += star[i].share * between;
				spread += star[i].share * star[j].share * between;
			}
		}
		for (uint32_t i = 0; i < step->degree; i++)
			entries[star[i].entry] += step->resistance - spread;
	}
	for (size_t i = 0; i < l->given.count; i++)
		resistances[i] = l->given.items[i] == NO_ID ? 0 : entries[l->given.items[i]];
}
