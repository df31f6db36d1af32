#include "collect/tally.h"

#include "base/text.h"

void tally_add(struct tally *total, const struct tally *part)
{
	/* One recording can have two events of a name; each is matched once. */
	size_t earlier = total->events.count;
	AUTO_FREE bool *matched = xcalloc(earlier, sizeof *matched);
	vec_each (event, &part->events) {
		size_t i = 0;
		while (i < earlier && (matched[i] || !text_equal(total->events.items[i].name, event->name)))
			i++;
		if (i == earlier) {
			vec_push(&total->events,
				 (struct event_tally){xstrdup(event->name), event->samples, event->period});
			continue;
		}
		matched[i] = true;
		total->events.items[i].samples += event->samples;
		total->events.items[i].period = add_saturating(total->events.items[i].period, event->period);
	}
	vec_each (process, &part->processes)
		vec_push(&total->processes, (struct process_tally){process->pid, xstrdup(process->name),
								   xstrdup(process->command), process->samples});
	vec_each (thread, &part->threads)
		vec_push(&total->threads, (struct thread_tally){thread->pid, thread->tid, xstrdup(thread->process),
								xstrdup(thread->name), thread->samples});
	total->callers.recovered += part->callers.recovered;
	total->callers.function_only += part->callers.function_only;
	total->callers.not_recovered += part->callers.not_recovered;
	for (size_t i = 0; i < UNWIND_RESULT_COUNT; i++)
		total->unwound[i] += part->unwound[i];
	total->stacks.were_omitted |= part->stacks.were_omitted;
	total->stacks.dump_size = MAX(total->stacks.dump_size, part->stacks.dump_size);
	total->stacks.has_explained_loss |= part->stacks.has_explained_loss;
	total->stacks.longest_cut_dump = MAX(total->stacks.longest_cut_dump, part->stacks.longest_cut_dump);
	total->read += part->read;
	total->idle += part->idle;
	total->filtered += part->filtered;
	total->trimmed += part->trimmed;
	total->untimed += part->untimed;
	total->without_stack += part->without_stack;
	total->cut_by_recorder += part->cut_by_recorder;
	total->too_deep += part->too_deep;
	total->lost = add_saturating(total->lost, part->lost);
}

void tally_deinit(struct tally *tally)
{
	vec_each (event, &tally->events)
		free(event->name);
	vec_free(&tally->events);
	vec_each (process, &tally->processes) {
		free(process->name);
		free(process->command);
	}
	vec_free(&tally->processes);
	vec_each (thread, &tally->threads) {
		free(thread->process);
		free(thread->name);
	}
	vec_free(&tally->threads);
}
