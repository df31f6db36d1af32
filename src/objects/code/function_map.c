#include "objects/code/function_map.h"

uint32_t function_map_find(const struct function_map *map, uint64_t address)
{
	size_t before = vec_count_up_to(&map->parts, address);
	const struct function_part *part = before ? &map->parts.items[before - 1] : NULL;
	return part && address - part->address < part->size ? (uint32_t)before - 1 : NO_ID;
}

const struct code_pointer *function_map_pointer(const struct function_map *map, uint64_t place)
{
	size_t before = place ? vec_count_up_to(&map->pointers, place) : 0;
	return before && map->pointers.items[before - 1].place == place ? &map->pointers.items[before - 1] : NULL;
}

void function_map_sort(struct function_map *map)
{
	vec_sort_by_key(&map->parts);
	vec_sort_by_key(&map->pointers);
	uint32_t count = 0;
	vec_each (part, &map->parts) {
		struct function_part *last = count ? &map->parts.items[count - 1] : NULL;
		part->size = MIN(part->size, UINT64_MAX - part->address);
		if (!part->size || (last && last->address == part->address))
			continue;
		if (last && last->symbol && part->address + part->size <= last->address + last->size)
			continue;
		if (last)
			last->size = MIN(last->size, part->address - last->address);
		part->function = count;
		part->next_part = NO_ID;
		map->parts.items[count++] = *part;
	}
	map->parts.count = count;
	free(map->returns);
	map->returns = xcalloc(count + 1U, sizeof *map->returns);
}

void function_map_tie(struct function_map *map, uint32_t part, uint32_t function)
{
	if (part == NO_ID || function == NO_ID || part == function)
		return;
	struct function_part *child = &map->parts.items[part], *parent = &map->parts.items[function];
	if (child->function != part || child->next_part != NO_ID || parent->function != function)
		return;
	child->function = function;
	child->next_part = parent->next_part;
	parent->next_part = part;
}

void function_map_deinit(struct function_map *map)
{
	vec_free(&map->parts);
	vec_free(&map->pointers);
	free(map->returns);
	arena_deinit(&map->names);
	*map = (struct function_map){0};
}
