#include "base/stage_times.h"

#include "base/os/process.h"
#include "base/text.h"

static struct stage_time *stage_named(struct stage_times *times, const char *name)
{
	vec_each (stage, &times->list)
		if (text_equal(stage->name, name))
			return stage;
	vec_push(&times->list, (struct stage_time){.name = name});
	return vec_last(&times->list);
}

void stage_times_enter(struct stage_times *times, const char *name)
{
	if (!times)
		return;
	struct stage_time now = {name, process_seconds(), process_cpu_seconds()};
	if (times->entered.name) {
		struct stage_time *ended = stage_named(times, times->entered.name);
		ended->wall_seconds += now.wall_seconds - times->entered.wall_seconds;
		ended->cpu_seconds += now.cpu_seconds - times->entered.cpu_seconds;
	}
	times->entered = now;
}

void stage_times_deinit(struct stage_times *times)
{
	vec_free(&times->list);
}
