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

static size_t length_without_exe(const char *name)
{
	return strlen(name) - (text_ends_with_any_case(name, ".exe") ? strlen(".exe") : 0);
}

static bool names_match(const char *wanted, const char *name, bool is_windows)
{
	if (is_windows)
		return length_without_exe(wanted) == length_without_exe(name) &&
		       strncasecmp(wanted, name, length_without_exe(name)) == 0;
	return text_equal(wanted, name) || (strlen(name) == LINUX_NAME_LENGTH && text_starts_with(wanted, name));
}

bool selection_takes_process(const struct selection *selection, const char *name, bool is_windows)
{
	vec_each (wanted, &selection->processes)
		if (names_match(*wanted, name, is_windows))
			return true;
	return !selection->processes.count;
}

static bool is_spelling(const char *wanted, const char *name)
{
	AUTO_FREE char *bare = event_name_without_modifiers(name);
	return text_equal(wanted, name) || text_equal(wanted, bare);
}

enum event_match selection_match_event(const struct selection *selection, const char *name)
{
	if (!selection->event)
		return EVENT_AS_NAMED;
	AUTO_FREE char *any_core = event_name_without_core_type(name);
	if (is_spelling(selection->event, name) || is_spelling(selection->event, any_core))
		return EVENT_AS_NAMED;
	AUTO_FREE char *wanted = event_name_standard(selection->event);
	AUTO_FREE char *standard = event_name_standard(any_core);
	return is_spelling(wanted, standard) ? EVENT_SPELLED_OTHERWISE : EVENT_DIFFERS;
}
