#include "profile/branch_counts.h"

uint32_t flow_table_add(struct flow_table *table, struct flow flow)
{
	uint32_t index = pair_map_get(&table->index, flow.from, flow.to);
	if (index < table->list.count) {
		table->list.items[index].count = add_saturating(table->list.items[index].count, flow.count);
		return index;
	}
	pair_map_put(&table->index, flow.from, flow.to, table->list.count);
	vec_push(&table->list, flow);
	return (uint32_t)table->list.count - 1;
}

void flow_table_deinit(struct flow_table *table)
{
	vec_free(&table->list);
	pair_map_deinit(&table->index);
}
