#include "collect/collector.h"

#include <inttypes.h>

#include "base/os/file.h"
#include "collect/dsos.h"
#include "collect/event_columns.h"
#include "collect/sample_queue.h"
#include "collect/tasks.h"
#include "collect/unwind_queue.h"
#include "profile/labels.h"
#include "profile/module_kind.h"
#include "profile/samples.h"

enum { MAX_UNWINDING = 4096 };

struct collector {
	const struct selection *selection;
	struct unwinder *unwinder;
	struct recording_facts *facts;
	struct tally *tally;
	bool keep_idle, is_windows, has_huge_period;
	struct profile *profile;
	recorded_event_vec events;
	struct tasks tasks;
	struct dsos dsos;
	struct address_space *kernel_proper, *kernel_modules;
	uint32_t unknown_kernel_dso;
	uint32_t jit_dso;
	struct intern_table tallied_processes, tallied_threads; /* in step with the tally's */
	string_id label_keys[LABEL_KEY_COUNT];
	struct pair_map cgroup_paths; /* by id */
	struct branch_counts branches, ranges;
	struct unwind_queue unwinding;
	struct sample_queue queue;
	uint64_t first_time, last_time;
};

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

static bool may_be_program(const struct mapping_event *event)
{
	if (event->kind == MODULE_PE)
		return text_ends_with_any_case(event->path, ".exe");
	return event->kind == MODULE_FILE && event->executable && !path_is_shared_library(event->path);
}

static struct mapping mapping_of(struct collector *c, const struct mapping_event *event)
{
	return (struct mapping){
		.start = event->start,
		.end = add_saturating(event->start, event->size),
		.offset = event->offset,
		.backing = dsos_add(&c->dsos, event),
		.executable = event->executable,
	};
}

void collector_map_anonymous_part(struct collector *c, const struct mapping_event *whole, uint64_t start, uint64_t end)
{
	/* One byte more each way, lest a cut at the edge of a huge page make code pass for a program's text. */
	struct mapping memory = mapping_of(c, whole);
	anonymous_map(tasks_process(&c->tasks, whole->pid), &c->dsos, memory, start - (start > memory.start),
		      end + (end < memory.end));
}

void collector_map(struct collector *c, const struct mapping_event *recorded)
{
	struct mapping_event whole = *recorded;
	const struct mapping_event *event = &whole;
	if (whole.kind == MODULE_FILE && whole.executable && !whole.in_kernel)
		anonymous_reclaim_text(tasks_process(&c->tasks, whole.pid), &c->dsos, &whole);
	struct mapping mapping = mapping_of(c, event);
	if (event->in_kernel) {
		address_space_map(event->kind == MODULE_KERNEL ? &c->kernel_proper : &c->kernel_modules, mapping);
		return;
	}
	struct process *process = tasks_process(&c->tasks, event->pid);
	if (!c->is_windows && is_anonymous_memory(event->kind, event->path))
		anonymous_map(process, &c->dsos, mapping, mapping.start, mapping.end);
	else
		address_space_map(&process->space, mapping);
	if (event->kind == MODULE_VDSO) {
		process->has_vdso = true;
		process->is_loading = false;
	} else if (process->program == NO_ID && may_be_program(event)) {
		process->program = mapping.backing;
		c->dsos.list.items[mapping.backing].code.module.is_program = true;
		if (!process->name && c->is_windows)
			process->name = profile_intern(c->profile, path_base_name(event->path));
	}
}

static struct mapping symbol_mapping(struct collector *c, uint32_t dso, uint64_t start, uint64_t size,
				     const struct code_symbol *symbol)
{
	struct mapping mapping = {start, add_saturating(start, size), start, dso, true, 0};
	if (!symbol)
		return mapping;
	struct function function = {.filename = profile_intern(c->profile, symbol->file),
				    .start_line = symbol->start_line};
	function.name = function.system_name = profile_intern(c->profile, symbol->name);
	struct line line = {.function = profile_add_function(c->profile, function), .line = symbol->line};
	mapping.symbol = profile_add_lines(c->profile, &line, 1);
	return mapping;
}

void collector_map_symbol(struct collector *c, int32_t pid, uint64_t start, uint64_t size,
			  const struct code_symbol *symbol)
{
	struct address_space **space = &tasks_process(&c->tasks, pid)->space;
	const struct mapping *old = address_space_find(*space, start);
	if (old && old->backing != NO_ID && c->dsos.list.items[old->backing].code.module.kind == MODULE_PE)
		return;
	address_space_map(space, symbol_mapping(c, c->jit_dso, start, size, symbol));
}

void collector_name_code(struct collector *c, int32_t pid, uint64_t start, uint64_t size,
			 const struct code_symbol *symbol, enum symbol_reach reach)
{
	anonymous_map_symbol(tasks_process(&c->tasks, pid), &c->dsos,
			     symbol_mapping(c, c->jit_dso, start, size, symbol), reach);
}

void collector_map_bpf_program(struct collector *c, uint64_t start, uint64_t size, const char *name)
{
	uint32_t dso =
		dsos_add(&c->dsos, &(struct mapping_event){.kind = MODULE_MEMORY, .in_kernel = true, .path = "[bpf]"});
	address_space_map(&c->kernel_modules, symbol_mapping(c, dso, start, size, &(struct code_symbol){.name = name}));
}

void collector_unmap(struct collector *c, int32_t pid, bool in_kernel, uint64_t start, bool is_symbol)
{
	struct address_space **space = in_kernel ? &c->kernel_modules : &tasks_process(&c->tasks, pid)->space;
	const struct mapping *old = address_space_find(*space, start);
	if (old && old->start == start && (old->symbol != 0) == is_symbol)
		address_space_map(space, (struct mapping){.start = start, .end = old->end, .backing = NO_ID});
}

void collector_set_build_id(struct collector *c, const char *path, const char *build_id)
{
	dsos_set_build_id(&c->dsos, path, build_id);
}

void collector_expect_untimed_samples(struct collector *c)
{
	c->tasks.keeps_predecessors = true;
}

void collector_note_time(struct collector *c, uint64_t time)
{
	c->first_time = MIN(c->first_time, time);
	c->last_time = MAX(c->last_time, time);
}

static bool takes_process(const struct collector *c, const struct process *process)
{
	if (selection_takes_process(c->selection, profile_text(c->profile, process->name), c->is_windows))
		return true;
	if (process->program == NO_ID)
		return false;
	const char *path = profile_text(c->profile, c->dsos.list.items[process->program].code.module.path);
	return selection_takes_process(c->selection, path_base_name(path), c->is_windows);
}

static bool is_in_time_range(const struct collector *c, const struct sample_event *sample)
{
	const struct selection *selection = c->selection;
	if (sample->is_untimed)
		return !selection->has_time_start && !selection->has_time_end;
	uint64_t elapsed = sample->time - c->first_time;
	return (!selection->has_time_start || elapsed >= selection->time_start) &&
	       (!selection->has_time_end || elapsed < selection->time_end);
}

static bool is_selected(const struct collector *c, const struct sample_event *sample, const struct process *process)
{
	const struct selection *selection = c->selection;
	return c->events.items[sample->event].selected && is_in_time_range(c, sample) &&
	       selection_takes_id(&selection->pids, sample->pid) && selection_takes_id(&selection->tids, sample->tid) &&
	       (!selection->processes.count || takes_process(c, process));
}

/* 0 if the sample has none. */
static string_id cgroup_name(struct collector *c, uint64_t id)
{
	if (!id)
		return 0;
	uint32_t path = pair_map_get(&c->cgroup_paths, 0, id);
	if (path != NO_ID)
		return path;
	AUTO_FREE char *name = text_format("cgroup %" PRIu64, id);
	collector_name_cgroup(c, id, name);
	return profile_intern(c->profile, name);
}

static uint32_t labels_of(struct collector *c, const struct sample_event *sample, const struct process *process)
{
	const int32_t numbers[LABEL_KEY_COUNT] = {sample->cpu,  sample->pid, UNKNOWN_TASK,
						  UNKNOWN_TASK, sample->tid, UNKNOWN_TASK};
	const string_id texts[LABEL_KEY_COUNT] = {[LABEL_PROCESS] = process->name,
						  [LABEL_THREAD] = tasks_thread_name(&c->tasks, sample->tid),
						  [LABEL_CGROUP] = cgroup_name(c, sample->cgroup)};
	struct label labels[LABEL_KEY_COUNT + 1];
	size_t count = 0;
	unsigned wanted = c->selection->labels;
	if (c->selection->labels_unnamed_threads && !texts[LABEL_THREAD])
		wanted |= LABEL_BIT(LABEL_TID);
	if (sample->context)
		labels[count++] = (struct label){profile_intern(c->profile, "context"),
						 .text = profile_intern(c->profile, sample->context)};
	for (enum label_key key = 0; key < LABEL_KEY_COUNT; key++) {
		string_id name = c->label_keys[key];
		if (!(wanted & LABEL_BIT(key)))
			continue;
		if (texts[key])
			labels[count++] = (struct label){.key = name, .text = texts[key]};
		else if (numbers[key] != UNKNOWN_TASK)
			labels[count++] = (struct label){.key = name, .number = numbers[key], .unit = name};
	}
	return profile_add_labels(c->profile, labels, count);
}

static struct address_space *user_space_of(struct process *process, const struct sample_event *sample)
{
	if (!process->space_before_exec || sample->is_untimed)
		return process->space;
	for (size_t i = 0; i < sample->depth; i++)
		if (sample->frames[i].space == SPACE_USER)
			return process_space_for(process, sample->frames[i].address, i > 0);
	const struct user_state *state = sample->user_state;
	const struct register_roles *roles = state ? register_roles_of(state->machine) : NULL;
	return roles && user_state_has(state, roles->pc) ? process_space_for(process, state->registers[roles->pc], true)
							 : process->space;
}

static void close_ticket(struct collector *c, const struct sample_ticket *ticket, const struct encoded_samples *samples)
{
	c->tally->without_stack += ticket->lacks_stack ? ticket->sample.count : 0;
	struct visible_spaces spaces = {ticket->space, c->kernel_proper, c->kernel_modules,
					.unknown_kernel_dso = c->unknown_kernel_dso};
	sample_queue_push(&c->queue, &ticket->sample, ticket->period, &spaces, samples);
	address_space_release(ticket->space);
}

void collector_close_sample(struct collector *c, const struct sample_ticket *ticket, const struct raw_frame *frames,
			    size_t depth)
{
	c->tally->too_deep += depth > MAX_STACK_DEPTH ? ticket->sample.count : 0;
	size_t size = MIN(depth, MAX_STACK_DEPTH) * sizeof *frames;
	close_ticket(c, ticket, &(struct encoded_samples){.bytes = frames, .size = size});
}

static void unwind_waiting(struct collector *c)
{
	if (!c->unwinding.count)
		return;
	unwind_queue_run(&c->unwinding, c->unwinder, &c->dsos);
	for (size_t i = 0; i < c->unwinding.count; i++) {
		const struct queued_sample *queued = &c->unwinding.slots.items[i];
		c->tally->unwound[queued->result]++;
		c->tally->callers.recovered += queued->result == UNWIND_RECOVERED_CALLER;
		collector_close_sample(c, &queued->ticket, queued->frames.items, queued->frames.count);
	}
	c->unwinding.count = 0;
}

static void tally_process(struct collector *c, int32_t pid, const struct process *process, uint64_t samples)
{
	string_id command = process->command || process->program == NO_ID
				    ? process->command
				    : c->dsos.list.items[process->program].code.module.path;
	const uint32_t key[] = {(uint32_t)pid, process->name, command};
	uint32_t index = intern(&c->tallied_processes, key, sizeof key);
	if (index >= c->tally->processes.count)
		vec_push(&c->tally->processes,
			 (struct process_tally){pid, xstrdup(profile_text(c->profile, process->name)),
						xstrdup(profile_text(c->profile, command)), 0});
	c->tally->processes.items[index].samples += samples;
}

static void tally_thread(struct collector *c, const struct sample_event *sample, string_id process, uint64_t samples)
{
	string_id name = tasks_thread_name(&c->tasks, sample->tid);
	const uint32_t key[] = {(uint32_t)sample->pid, (uint32_t)sample->tid, process, name};
	uint32_t index = intern(&c->tallied_threads, key, sizeof key);
	if (index >= c->tally->threads.count)
		vec_push(&c->tally->threads,
			 (struct thread_tally){sample->pid, sample->tid, xstrdup(profile_text(c->profile, process)),
					       xstrdup(profile_text(c->profile, name)), 0});
	c->tally->threads.items[index].samples += samples;
}

bool collector_open_sample(struct collector *c, const struct sample_event *sample, struct sample_ticket *ticket)
{
	struct recorded_event *event = &c->events.items[sample->event];
	uint64_t count = 1 + sample->repeats;
	event->samples += count;
	event->period = add_saturating(event->period, sample->period);
	c->tally->read += count;
	if (!sample->is_untimed)
		collector_note_time(c, sample->time);
	else if (event->selected)
		c->tally->untimed += count;
	if (sample->idle && !c->keep_idle) {
		c->tally->idle += count;
		return false;
	}
	struct process *process =
		sample->is_untimed ? tasks_process_for_stack(&c->tasks, sample->pid, sample->frames, sample->depth)
				   : tasks_process(&c->tasks, sample->pid);
	if (!is_selected(c, sample, process)) {
		c->tally->filtered += count;
		return false;
	}
	if (c->selection->tallies_processes)
		tally_process(c, sample->pid, process, count);
	if (c->selection->tallies_threads)
		tally_thread(c, sample, process->name, count);
	c->tally->cut_by_recorder += sample->is_cut ? count : 0;
	c->has_huge_period |= sample->period > INT64_MAX;
	ticket->sample = (struct sample){
		.labels = c->selection->labels || sample->context ? labels_of(c, sample, process) : 0,
		.event = c->events.items[event->leader].unique_name,
		.is_walked = sample->is_walked,
		.count = count,
	};
	ticket->lacks_stack = sample->lacks_stack;
	ticket->period = (int64_t)sample->period;
	ticket->space = address_space_share(user_space_of(process, sample));
	return true;
}

/* Between one branch's target and the next branch, every instruction ran once. */
static void count_branches(struct collector *c, const struct sample_event *sample, struct address_space *space)
{
	struct visible_spaces spaces = {space, c->kernel_proper, c->kernel_modules,
					.unknown_kernel_dso = c->unknown_kernel_dso};
	const uint32_t *ends = sample_queue_locate(&c->queue, &spaces, sample->branches, 2 * sample->branch_count);
	for (size_t i = 0; i < sample->branch_count; i++) {
		branch_counts_add(&c->branches, (struct branch_count){ends[2 * i], ends[2 * i + 1], .count = 1});
		if (i)
			branch_counts_add(&c->ranges,
					  (struct branch_count){ends[2 * i + 1], ends[2 * i - 2], .count = 1});
	}
}

void collector_add_sample(struct collector *c, const struct sample_event *sample)
{
	struct sample_ticket ticket;
	if (!collector_open_sample(c, sample, &ticket))
		return;
	if (sample->branch_count)
		count_branches(c, sample, ticket.space);
	if (!sample->user_state || !c->unwinder) {
		collector_close_sample(c, &ticket, sample->frames, sample->depth);
		return;
	}
	unwind_queue_push(&c->unwinding, sample, &ticket);
	if (c->unwinding.count == MAX_UNWINDING)
		unwind_waiting(c);
}

bool collector_add_samples(struct collector *c, const struct sample_event *sum, uint64_t last_time,
			   const struct encoded_samples *samples)
{
	/* During an exec, each sample's own frames tell which program it is of. */
	if (c->selection->has_time_start || c->selection->has_time_end || tasks_is_in_exec(&c->tasks, sum->pid))
		return false;
	struct sample_ticket ticket;
	collector_note_time(c, last_time);
	if (collector_open_sample(c, sum, &ticket))
		close_ticket(c, &ticket, samples);
	return true;
}

void collector_flush(struct collector *c)
{
	unwind_waiting(c);
	sample_queue_flush(&c->queue);
}

void collector_drain(struct collector *c)
{
	unwind_waiting(c);
	sample_queue_drain(&c->queue);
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
