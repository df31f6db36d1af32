#include "pgo/fit/call_table.h"

static uint64_t site_key(struct site site)
{
	return (uint64_t)(site.offset - ANY_OFFSET) << 34 | (uint64_t)site.kind << 32 | site.value;
}

uint32_t call_table_add_function(struct call_table *table, struct listed_function function, uint64_t version)
{
	uint32_t index = pair_map_get(&table->by_version, function.name, version);
	if (index != NO_ID)
		return index;
	index = (uint32_t)table->functions.count;
	vec_push(&table->functions, function);
	pair_map_put(&table->by_version, function.name, version, index);
	if (call_table_find(table, function.name) == NO_ID)
		pair_map_put(&table->by_name, function.name, 0, index);
	return index;
}

bool call_table_has(const struct call_table *table, uint32_t function, struct site site)
{
	return site.offset >= ANY_OFFSET && pair_map_get(&table->sites, function, site_key(site)) != NO_ID;
}

void call_table_add_site(struct call_table *table, uint32_t function, struct site site)
{
	if (call_table_has(table, function, site))
		return;
	pair_map_put(&table->sites, function, site_key(site), 0);
	if (site.kind == SITE_CALL)
		pair_map_put(&table->sites, function, site_key((struct site){ANY_OFFSET, SITE_CALL, site.value}), 0);
	if (site.offset == UNKNOWN_OFFSET)
		return;
	vec_push(&table->functions.items[function].sites, site);
	if (site.kind != SITE_CODE)
		call_table_add_site(table, function, (struct site){site.offset, SITE_CODE, 0});
}

static int compare_sites(const void *a, const void *b)
{
	return COMPARE(site_key(*(const struct site *)a), site_key(*(const struct site *)b));
}

void call_table_sort(struct call_table *table)
{
	vec_each (function, &table->functions)
		vec_sort(&function->sites, compare_sites);
}

void call_table_deinit(struct call_table *table)
{
	vec_each (function, &table->functions)
		vec_free(&function->sites);
	vec_free(&table->functions);
	pair_map_deinit(&table->by_version);
	pair_map_deinit(&table->by_name);
	pair_map_deinit(&table->sites);
}

bool line_offset(int64_t line, int64_t start_line, int32_t *offset)
{
	if (line <= 0 || start_line <= 0 || MAX(line, start_line) > INT32_MAX ||
	    llabs(line - start_line) >= MAX_LINE_OFFSET / 2)
		return false;
	*offset = (int32_t)(line - start_line);
	return true;
}
