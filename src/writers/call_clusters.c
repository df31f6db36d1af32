/*
 * Call-chain clustering, after Ottoni and Maher, "Optimizing Function Placement for Large-Scale Data-Center
 * Applications" (CGO 2017). Each function starts as a cluster of its own. From the densest function down, where density
 * is heat for each byte, its cluster is appended to that of its most frequent caller. The clusters are then laid out,
 * densest first.
 */
#include "writers/call_clusters.h"

#include "base/hash.h"

enum {
	MAX_CLUSTER_SIZE = 1 << 20, /* beyond it, a callee is no nearer for being in its caller's cluster */
	MAX_DILUTION = 8,           /* how many times less dense a merge may leave either cluster */
	LEAST_CALLER_SHARE = 10,    /* a caller with less than one in so many of the calls has no claim */
};

/* A cluster is a list of nodes. Its first node stands for it, and only there do `last`, `size` and `heat` hold. */
struct member {
	uint32_t leader; /* a node nearer to the first, or itself if it is the first */
	uint32_t next, last;
	uint32_t caller; /* or NO_ID */
	double size, heat;
};

static int compare_arcs(const void *a, const void *b)
{
	const struct call_arc *left = a, *right = b;
	return left->callee != right->callee ? COMPARE(left->callee, right->callee)
					     : COMPARE(left->caller, right->caller);
}

/* Of arcs to one callee, sorted by caller. Recursion says nothing of where a function belongs. */
static uint32_t main_caller(const struct call_arc *arcs, size_t count)
{
	uint64_t total = 0, most = 0, from_caller = 0;
	uint32_t best = NO_ID;
	for (size_t i = 0; i < count; i++) {
		if (arcs[i].caller == arcs[i].callee)
			continue;
		bool is_same_caller = i && arcs[i].caller == arcs[i - 1].caller;
		from_caller = add_saturating(is_same_caller ? from_caller : 0, arcs[i].count);
		total = add_saturating(total, arcs[i].count);
		if (from_caller > most) {
			most = from_caller;
			best = arcs[i].caller;
		}
	}
	return most >= total / LEAST_CALLER_SHARE ? best : NO_ID;
}

static void find_callers(struct call_graph *graph, struct member *members)
{
	vec_sort(&graph->arcs, compare_arcs);
	const struct call_arc *arcs = graph->arcs.items;
	for (size_t first = 0, end = 0; first < graph->arcs.count; first = end) {
		while (end < graph->arcs.count && arcs[end].callee == arcs[first].callee)
			end++;
		members[arcs[first].callee].caller = main_caller(arcs + first, end - first);
	}
}

static double density(const struct member *cluster)
{
	return cluster->heat / cluster->size;
}

static int compare_densities(const void *a, const void *b, void *context)
{
	const struct member *members = context;
	return COMPARE(density(&members[*(const uint32_t *)b]), density(&members[*(const uint32_t *)a]));
}

static uint32_t first_of_cluster(struct member *members, uint32_t node)
{
	while (members[node].leader != node) {
		members[node].leader = members[members[node].leader].leader;
		node = members[node].leader;
	}
	return node;
}

static bool is_worth_merging(const struct member *front, const struct member *back)
{
	double size = front->size + back->size;
	double merged_density = (front->heat + back->heat) / size;
	return size <= MAX_CLUSTER_SIZE && merged_density * MAX_DILUTION >= MAX(density(front), density(back));
}

/* Only its own turn puts a node behind another, so it is still the first of its cluster. */
static void follow_caller(struct member *members, uint32_t node)
{
	struct member *back = &members[node];
	if (back->caller == NO_ID)
		return;
	uint32_t first = first_of_cluster(members, back->caller);
	struct member *front = &members[first];
	if (first == node || !is_worth_merging(front, back))
		return;
	members[front->last].next = node;
	front->last = back->last;
	front->size += back->size;
	front->heat += back->heat;
	back->leader = first;
}

void call_clusters_order(struct call_graph *graph, u32_vec *order)
{
	size_t count = graph->nodes.count;
	AUTO_FREE struct member *members = xcalloc(count, sizeof *members);
	AUTO_FREE uint32_t *ranking = xcalloc(count, sizeof *ranking);
	for (uint32_t i = 0; i < count; i++) {
		const struct call_node *node = &graph->nodes.items[i];
		members[i] = (struct member){i, NO_ID, i, NO_ID, (double)node->size, (double)node->heat};
		ranking[i] = i;
	}
	find_callers(graph, members);
	sort_items_with(ranking, count, sizeof *ranking, compare_densities, members);
	for (size_t i = 0; i < count; i++)
		follow_caller(members, ranking[i]);

	size_t clusters = 0;
	for (uint32_t i = 0; i < count; i++)
		if (members[i].leader == i)
			ranking[clusters++] = i;
	sort_items_with(ranking, clusters, sizeof *ranking, compare_densities, members);
	for (size_t i = 0; i < clusters; i++)
		for (uint32_t node = ranking[i]; node != NO_ID; node = members[node].next)
			vec_push(order, node);
}
