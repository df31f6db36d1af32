#include "collect/selection.h"

#include "profile/event_name.h"

enum { LINUX_NAME_LENGTH = 15 };

void selection_deinit(struct selection *selection)
{
	string_list_deinit(&selection->processes);
	vec_free(&selection->pids);
	vec_free(&selection->tids);
}

bool selection_takes_id(const u64_vec *ids, int64_t id)
{
	return !ids->count || (id >= 0 && u64_vec_has(ids, (uint64_t)id));
}

bool selection_takes_process(const struct selection *selection, const char *name)
{
	vec_each (wanted, &selection->processes)
		if (text_equal(*wanted, name) || (strlen(name) == LINUX_NAME_LENGTH && text_starts_with(*wanted, name)))
			return true;
	return !selection->processes.count;
}

bool selection_takes_event(const struct selection *selection, const char *name)
{
	if (!selection->event)
		return true;
	AUTO_FREE char *any_core = event_name_without_core_type(name);
	AUTO_FREE char *plain = event_name_plain(name);
	return text_equal(selection->event, name) || text_equal(selection->event, any_core) ||
	       text_equal(selection->event, plain);
}
