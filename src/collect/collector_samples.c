/* Selects, counts and labels each sample, and queues it with the address spaces of its moment. */
#include <inttypes.h>

#include "base/os/file.h"
#include "collect/collector.h"
#include "collect/collector_state.h"
#include "profile/samples.h"

enum { MAX_UNWINDING = 4096 };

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
