#include "collect/collector.h"

#include "collect/collector_state.h"
#include "profile/module_kind.h"
#include "profile/samples.h"

struct collector *collector_create(struct collector_setup setup)
{
	struct collector *c = xcalloc(1, sizeof *c);
	c->selection = setup.selection;
	c->dsos.unwinder = c->unwinder = setup.unwinder;
	c->dsos.facts = c->facts = setup.facts;
	c->tally = setup.tally;
	c->is_windows = setup.is_windows;
	c->keep_idle = c->selection->idle == IDLE_BY_FORMAT ? setup.keep_idle : c->selection->idle == IDLE_KEEP;
	c->profile = c->dsos.profile = profile_create();
	c->profile->jobs = MAX(setup.jobs, 1U);
	c->first_time = UINT64_MAX;
	for (int i = 0; i < 2; i++) /* count and period, until event_columns_build */
		vec_push(&c->profile->columns, (struct value_type){0});
	for (enum label_key key = 0; key < LABEL_KEY_COUNT; key++)
		c->label_keys[key] = profile_intern(c->profile, label_key_name(key));
	sample_queue_init(&c->queue, &c->dsos, c->profile->jobs);
	c->unknown_kernel_dso = dsos_add(
		&c->dsos,
		&(struct mapping_event){.kind = MODULE_MEMORY, .in_kernel = true, .path = UNKNOWN_MODULE_NAME});
	c->jit_dso = dsos_add(&c->dsos, &(struct mapping_event){.kind = MODULE_MEMORY, .path = "[jit]"});
	return c;
}

void collector_destroy(struct collector *c)
{
	sample_queue_deinit(&c->queue);
	profile_destroy(c->profile);
	recorded_events_deinit(&c->events);
	tasks_deinit(&c->tasks);
	dsos_deinit(&c->dsos);
	address_space_release(c->kernel_proper);
	address_space_release(c->kernel_modules);
	pair_map_deinit(&c->cgroup_paths);
	branch_counts_deinit(&c->branches);
	branch_counts_deinit(&c->ranges);
	unwind_queue_deinit(&c->unwinding);
	intern_table_deinit(&c->tallied_processes);
	intern_table_deinit(&c->tallied_threads);
	free(c);
}

uint32_t collector_add_event(struct collector *c, const char *name, enum event_kind kind)
{
	uint32_t index = recorded_events_add(&c->events, c->selection, name, kind);
	AUTO_FREE char *numbered = text_format("%s#%u", name, index);
	c->events.items[index].unique_name = profile_intern(c->profile, numbered);
	return index;
}

void collector_start_process(struct collector *c, int32_t pid, int32_t parent_pid, bool copy_mappings)
{
	tasks_fork(&c->tasks, pid, parent_pid, copy_mappings);
}

void collector_start_thread(struct collector *c, int32_t tid, int32_t creator_tid)
{
	tasks_name_thread(&c->tasks, tid, tasks_thread_name(&c->tasks, creator_tid));
}

bool collector_knows_process(const struct collector *c, int32_t pid)
{
	return tasks_has_process(&c->tasks, pid);
}

void collector_exec(struct collector *c, int32_t pid)
{
	tasks_exec(&c->tasks, pid);
}

bool collector_is_in_exec(const struct collector *c, int32_t pid)
{
	return tasks_is_in_exec(&c->tasks, pid);
}

void collector_name_process(struct collector *c, int32_t pid, const char *name)
{
	tasks_process(&c->tasks, pid)->name = profile_intern(c->profile, name);
}

void collector_set_command(struct collector *c, int32_t pid, const char *command_line)
{
	tasks_process(&c->tasks, pid)->command = profile_intern(c->profile, command_line);
}

void collector_name_thread(struct collector *c, int32_t tid, const char *name)
{
	tasks_name_thread(&c->tasks, tid, profile_intern(c->profile, name));
}

void collector_name_cgroup(struct collector *c, uint64_t id, const char *path)
{
	pair_map_put(&c->cgroup_paths, 0, id, profile_intern(c->profile, path));
}

void collector_expect_untimed_samples(struct collector *c)
{
	c->tasks.keeps_predecessors = true;
}

void collector_name_locations(struct collector *c, const struct location_namer *namer)
{
	collector_drain(c);
	dsos_name_locations(&c->dsos, namer);
}

void collector_tally_events(const struct collector *c)
{
	vec_each (event, &c->events)
		vec_push(&c->tally->events, (struct event_tally){xstrdup(event->name), event->samples, event->period});
}

static void set_times(struct collector *c, const struct recording_facts *facts)
{
	const struct selection *selection = c->selection;
	uint64_t span = MIN(c->last_time - c->first_time, INT64_MAX);
	uint64_t from = selection->has_time_start ? MIN(selection->time_start, span) : 0;
	uint64_t to = selection->has_time_end ? MIN(selection->time_end, span) : span;
	c->profile->duration_nanos = (int64_t)(to - from);
	if (facts->has_clock_offset)
		c->profile->time_nanos = (int64_t)(c->first_time + from + (uint64_t)facts->clock_offset);
	else if (facts->end_wall_nanos > (int64_t)span)
		c->profile->time_nanos = facts->end_wall_nanos - (int64_t)(span - from);
}

static void forget_walks(void *samples, size_t first, size_t end, unsigned worker)
{
	(void)worker;
	for (size_t i = first; i < end; i++)
		((struct sample *)samples)[i].is_walked = false;
}

struct profile *collector_finish(struct collector *c, struct error *err)
{
	struct profile *profile = c->profile;
	collector_drain(c);
	sample_queue_deinit(&c->queue);
	profile->overflowed |= c->has_huge_period;
	if (!event_columns_build(profile, &c->events, c->selection, err))
		return NULL;
	bool has_times = c->first_time <= c->last_time;
	if (has_times && c->facts->has_clock_offset)
		c->facts->end_wall_nanos = (int64_t)(c->last_time + (uint64_t)c->facts->clock_offset);
	dsos_finish(&c->dsos);
	if (has_times)
		set_times(c, c->facts);
	if (c->unwinder && c->unwinder->recover_callers)
		c->unwinder->recover_callers(c->unwinder, profile, &c->tally->callers);
	if (c->unwinder && c->branches.list.count)
		c->unwinder->trace_branches(c->unwinder, profile, &c->branches, &c->ranges);
	parallel_for_ranges(profile->jobs, profile->samples.count, forget_walks, profile->samples.items);
	c->profile = NULL;
	return profile;
}
