/*
 * The whole tree is never built, since it can be many times larger than the profile. There is one walk for each
 * sample, and a node is a slice of the array of walks. Writing a node moves its walks on by a frame and groups them
 * by where they then stand; the groups are its children, which wait in a heap. The heaviest is written next.
 *
 * So memory grows only with the samples, and wherever the writing stops, every node has its exact weight. The page
 * shows what a node's written children lack of that weight as a folded box.
 */
#include "writers/flamegraph/call_tree.h"

/* How much of a node's weight is that of stacks which end there. data.js has the same values. */
enum self_kind { SELF_NONE, SELF_ALL, SELF_SOME, SELF_KINDS };

struct waiting_node {
	double importance;
	uint32_t parent;
	uint32_t first, count; /* its walks */
};

struct walk_group {
	uint32_t frame, count, filled;
	uint32_t first;
	struct side_weights weights;
};

struct call_tree_writer {
	struct page_data *data;
	const struct stack_index *index;
	enum walk_direction direction;
	VEC(struct stack_walk) walks;
	VEC(struct waiting_node) heap;
	VEC(struct walk_group) groups;
	/* Both are all zero between uses. */
	uint32_t *group_of_frame; /* plus 1 */
	uint64_t *line_weights;
};

/* Of equals, the child of the latest node goes first. A chain of calls is then written in one piece, which is short. */
static bool goes_before(const struct waiting_node *a, const struct waiting_node *b)
{
	if (a->importance != b->importance)
		return a->importance > b->importance;
	return a->parent != b->parent ? a->parent > b->parent : a->first < b->first;
}

static void heap_push(struct call_tree_writer *w, struct waiting_node node)
{
	size_t at = w->heap.count;
	vec_push(&w->heap, node);
	for (; at && goes_before(&node, &w->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		w->heap.items[at] = w->heap.items[(at - 1) / 2];
	w->heap.items[at] = node;
}

static struct waiting_node heap_pop(struct call_tree_writer *w)
{
	struct waiting_node *nodes = w->heap.items, top = nodes[0], last = nodes[--w->heap.count];
	size_t at = 0;
	for (size_t child = 1; child < w->heap.count; at = child, child = 2 * at + 1) {
		child += child + 1 < w->heap.count && goes_before(&nodes[child + 1], &nodes[child]);
		if (!goes_before(&nodes[child], &last))
			break;
		nodes[at] = nodes[child];
	}
	nodes[at] = last;
	return top;
}

static const struct stack_step *step_at(const struct call_tree_writer *w, uint32_t walk)
{
	return &w->index->steps.items[w->walks.items[walk].step];
}

static void swap_walks(struct call_tree_writer *w, uint32_t a, uint32_t b)
{
	struct stack_walk kept = w->walks.items[a];
	w->walks.items[a] = w->walks.items[b];
	w->walks.items[b] = kept;
}

static struct walk_group *group_of(struct call_tree_writer *w, uint32_t walk)
{
	uint32_t frame = step_at(w, walk)->frame;
	if (!w->group_of_frame[frame]) {
		vec_push(&w->groups, (struct walk_group){.frame = frame});
		w->group_of_frame[frame] = (uint32_t)w->groups.count;
	}
	return &w->groups.items[w->group_of_frame[frame] - 1];
}

/* A counting sort in place. */
static void group_by_frame(struct call_tree_writer *w, uint32_t first, uint32_t end)
{
	w->groups.count = 0;
	for (uint32_t i = first; i < end; i++) {
		struct walk_group *group = group_of(w, i);
		group->count++;
		side_weights_add(&group->weights, w->walks.items[i].weights);
	}
	vec_each (group, &w->groups) {
		group->first = first;
		first += group->count;
	}
	for (size_t i = 0; i + 1 < w->groups.count; i++)
		while (w->groups.items[i].filled < w->groups.items[i].count) {
			uint32_t walk = w->groups.items[i].first + w->groups.items[i].filled;
			struct walk_group *home = group_of(w, walk);
			swap_walks(w, walk, home->first + home->filled++);
		}
}

static void queue_children(struct call_tree_writer *w, uint32_t parent, uint32_t first, uint32_t end)
{
	group_by_frame(w, first, end);
	vec_each (group, &w->groups) {
		w->group_of_frame[group->frame] = 0;
		if (w->data->listed[group->frame / 2].is_written)
			heap_push(w, (struct waiting_node){stack_index_importance(w->index, group->weights), parent,
							   group->first, group->count});
	}
}

struct slice_summary {
	struct side_weights weights;
	uint32_t hottest_line;
};

static struct slice_summary summarize(struct call_tree_writer *w, uint32_t first, uint32_t end)
{
	struct slice_summary summary = {0};
	for (uint32_t i = first; i < end; i++)
		side_weights_add(&summary.weights, w->walks.items[i].weights);
	uint32_t side = side_for_lines(summary.weights);
	uint64_t most = 0;
	for (uint32_t i = first; i < end; i++) {
		uint32_t line = step_at(w, i)->line;
		w->line_weights[line] += w->walks.items[i].weights.of[side];
		if (w->line_weights[line] > most) {
			most = w->line_weights[line];
			summary.hottest_line = line;
		}
	}
	for (uint32_t i = first; i < end; i++)
		w->line_weights[step_at(w, i)->line] = 0;
	return summary;
}

static void write_summary(struct page_data *data, struct slice_summary summary)
{
	page_data_weights(data, summary.weights);
	page_data_line(data, summary.hottest_line);
}

static enum self_kind self_kind_of(uint32_t ended, uint32_t count)
{
	if (!ended)
		return SELF_NONE;
	return ended == count ? SELF_ALL : SELF_SOME;
}

static void write_node(struct call_tree_writer *w, struct waiting_node node, uint32_t number)
{
	uint32_t frame = step_at(w, node.first)->frame, end = node.first + node.count, going_on = node.first;
	struct slice_summary all = summarize(w, node.first, end);
	for (uint32_t i = node.first; i < end; i++)
		if (!stack_walk_advance(&w->walks.items[i], w->index, w->direction))
			swap_walks(w, i, going_on++);
	enum self_kind kind = self_kind_of(going_on - node.first, node.count);
	uint64_t listed_frame = 2 * (uint64_t)w->data->listed[frame / 2].rank + frame % 2;
	page_data_number(w->data, number - node.parent);
	page_data_number(w->data, listed_frame * SELF_KINDS + kind);
	write_summary(w->data, all);
	if (kind == SELF_SOME)
		write_summary(w->data, summarize(w, node.first, going_on));
	queue_children(w, number, going_on, end);
}

/* The root is node 0, and is not written. A 0 ends the nodes. */
void call_tree_write(struct page_data *data, enum walk_direction direction, size_t size_limit)
{
	const struct stack_index *index = data->index;
	struct call_tree_writer w = {.data = data,
				     .index = index,
				     .direction = direction,
				     .group_of_frame = xcalloc(2 * index->functions.entries.count, sizeof(uint32_t)),
				     .line_weights = xcalloc(index->lines.entries.count, sizeof(uint64_t))};
	vec_reserve(&w.walks, index->profile->samples.count);
	for (size_t sample = 0; sample < index->profile->samples.count; sample++)
		w.walks.count += stack_walk_start(&w.walks.items[w.walks.count], index, sample, direction);
	queue_children(&w, 0, 0, (uint32_t)w.walks.count);
	for (uint32_t number = 1; w.heap.count && page_data_size(data) < size_limit; number++)
		write_node(&w, heap_pop(&w), number);
	page_data_number(data, 0);
	vec_free(&w.walks);
	vec_free(&w.heap);
	vec_free(&w.groups);
	free(w.group_of_frame);
	free(w.line_weights);
}
