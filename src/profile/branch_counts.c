#include "profile/branch_counts.h"

uint32_t branch_counts_add(struct branch_counts *table, struct branch_count counted)
{
	uint32_t index = pair_map_get(&table->index, counted.from, counted.to);
	if (index < table->list.count) {
		table->list.items[index].count = add_saturating(table->list.items[index].count, counted.count);
		return index;
	}
	pair_map_put(&table->index, counted.from, counted.to, table->list.count);
	vec_push(&table->list, counted);
	return (uint32_t)table->list.count - 1;
}

void branch_counts_deinit(struct branch_counts *table)
{
	vec_free(&table->list);
	pair_map_deinit(&table->index);
}
