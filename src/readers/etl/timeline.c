#include "readers/etl/timeline.h"

void timeline_add_change(struct timeline *t, struct etl_moment moment, enum change_kind kind, size_t subject,
			 uint32_t value)
{
	vec_push(&t->changes,
		 (struct timeline_change){moment, kind, (uint32_t)subject, value, (uint32_t)t->changes.count});
}

uint32_t timeline_take_text(struct timeline *t, struct cursor *payload)
{
	AUTO_FREE char *text = etl_take_string(payload);
	return intern_text(&t->texts, text);
}

struct lifetime *timeline_begin_process(struct timeline *t, uint32_t pid, struct etl_moment begin)
{
	pair_map_put(&t->latest, LATEST_PROCESS, pid, t->processes.count);
	timeline_add_change(t, begin, CHANGE_PROCESS_START, t->processes.count, 0);
	vec_push(&t->processes, (struct lifetime){.id = pid, .pid = pid, .begin = begin});
	return vec_last(&t->processes);
}

uint32_t timeline_process(struct timeline *t, uint32_t pid)
{
	if (pair_map_get(&t->latest, LATEST_PROCESS, pid) == NO_ID)
		timeline_begin_process(t, pid, (struct etl_moment){0});
	return pair_map_get(&t->latest, LATEST_PROCESS, pid);
}

void timeline_deinit(struct timeline *t)
{
	vec_free(&t->changes);
	vec_free(&t->processes);
	vec_free(&t->threads);
	vec_free(&t->regions);
	vec_free(&t->counters);
	intern_table_deinit(&t->texts);
	pair_map_deinit(&t->latest);
}
