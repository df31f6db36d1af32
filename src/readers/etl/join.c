#include "readers/etl/join.h"

#include "profile/samples.h"

/* A sample's first half has been seen to come 0.43 s late. */
enum { STACK_TIMEOUT_SECONDS = 2, MAX_OPEN_PER_THREAD = 1 << 15, SYSTEM_PID = 4 };

void joiner_init(struct joiner *j, struct collector *collector, uint64_t first_kernel_address,
		 uint64_t ticks_per_second)
{
	*j = (struct joiner){collector, first_kernel_address, ticks_per_second,
			     .repeats = {collector, .first_kernel_address = first_kernel_address}};
}

static uint32_t find_or_add_thread(struct joiner *j, uint64_t id)
{
	uint32_t index = pair_map_get(&j->thread_by_id, 0, id);
	if (index != NO_ID)
		return index;
	pair_map_put(&j->thread_by_id, 0, id, j->threads.count);
	vec_push(&j->threads, (struct joined_thread){.id = id, .pid = (uint32_t)id ? UNKNOWN_TASK : 0});
	return (uint32_t)j->threads.count - 1;
}

struct joined_thread *joiner_thread(struct joiner *j, uint32_t tid, unsigned cpu)
{
	uint64_t id = tid ? tid : (uint64_t)cpu << 32;
	uint32_t *recent = &j->recent_threads[(tid ? tid / 4 : cpu) % RECENT_THREADS]; /* ids are multiples of 4 */
	if (*recent >= j->threads.count || j->threads.items[*recent].id != id)
		*recent = find_or_add_thread(j, id);
	return &j->threads.items[*recent];
}

static struct open_sample *open_at(const struct joiner *j, const struct joined_thread *thread, size_t position)
{
	return &j->samples.items[thread->open.items[position]];
}

static void hand_on_closed(struct joiner *j)
{
	const struct joined_sample *samples[PREFETCH_BATCH];
	for (size_t i = 0; i < j->closed.count; i++)
		samples[i] = &j->samples.items[j->closed.items[i]].joined;
	repeats_add(&j->repeats, samples, j->closed.count);
	vec_each (index, &j->closed)
		j->samples.items[*index].joined.kernel.count = j->samples.items[*index].joined.user.count = 0;
	vec_append(&j->spare_samples, j->closed.items, j->closed.count);
	j->closed.count = 0;
}

void joiner_flush(struct joiner *j)
{
	hand_on_closed(j);
	repeats_flush(&j->repeats);
}

static void close_oldest(struct joiner *j, struct joined_thread *thread)
{
	struct open_sample *sample = open_at(j, thread, thread->first_open);
	if (sample->has_bad_stack)
		sample->joined.kernel.count = sample->joined.user.count = 0;
	thread->awaiting -= sample->awaits_user_half;
	vec_push(&j->closed, thread->open.items[thread->first_open++]);
	if (j->closed.count == PREFETCH_BATCH)
		hand_on_closed(j);
	if (thread->first_open == thread->open.count) {
		thread->first_open = thread->open.count = 0;
	} else if (thread->first_open * 2 >= thread->open.count) {
		thread->open.count -= thread->first_open;
		memmove(thread->open.items, thread->open.items + thread->first_open,
			thread->open.count * sizeof *thread->open.items);
		thread->first_open = 0;
	}
}

/* Whether no more of the sample's stack is expected. */
static bool is_complete(const struct joiner *j, const struct open_sample *sample, uint64_t now)
{
	if (sample->awaits_user_half)
		return false;
	if (sample->joined.kernel.count || sample->joined.user.count)
		return true;
	return (now - sample->ticks) / STACK_TIMEOUT_SECONDS > j->ticks_per_second;
}

/* Also for a sample that is not selected, since the stacks of the others must not depend on that. */
static void note_user_mode(const struct joiner *j, const struct joined_thread *thread, uint64_t ticks)
{
	for (size_t i = thread->open.count; i > thread->first_open && !open_at(j, thread, i - 1)->left_kernel; i--)
		open_at(j, thread, i - 1)->left_kernel = ticks;
}

void joiner_add_sample(struct joiner *j, struct joined_thread *thread, const struct sample_event *event, uint64_t ticks,
		       uint64_t ip)
{
	while (thread->open.count && (thread->open.count - thread->first_open >= MAX_OPEN_PER_THREAD ||
				      is_complete(j, open_at(j, thread, thread->first_open), ticks)))
		close_oldest(j, thread);
	if (ip < j->first_kernel_address)
		note_user_mode(j, thread, ticks);
	if (!j->spare_samples.count) {
		vec_push(&j->spare_samples, (uint32_t)j->samples.count);
		vec_push(&j->samples, (struct open_sample){0});
	}
	struct open_sample *sample = &j->samples.items[*vec_last(&j->spare_samples)];
	if (!collector_open_sample(j->collector, event, &sample->joined.ticket))
		return;
	vec_push(&thread->open, j->spare_samples.items[--j->spare_samples.count]);
	sample->ticks = ticks;
	sample->joined.ip = ip;
	sample->user_stamp = sample->left_kernel = 0;
	sample->awaits_user_half = sample->has_bad_stack = false;
}

/* Of the samples with that timestamp, the latest that lacks the half; or else the latest. */
static struct open_sample *sample_at_timestamp(const struct joiner *j, const struct joined_thread *thread,
					       uint64_t stamp, bool user_half)
{
	enum { MAX_EQUAL_TIMESTAMPS = 16 };
	size_t low = thread->first_open;
	for (size_t high = thread->open.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (open_at(j, thread, middle)->ticks <= stamp)
			low = middle + 1;
		else
			high = middle;
	}
	struct open_sample *latest = NULL;
	for (size_t i = low;
	     i > thread->first_open && low - i < MAX_EQUAL_TIMESTAMPS && open_at(j, thread, i - 1)->ticks == stamp;
	     i--) {
		struct open_sample *sample = open_at(j, thread, i - 1);
		if (!(user_half ? sample->joined.user.count : sample->joined.kernel.count))
			return sample;
		latest = latest ? latest : sample;
	}
	return latest;
}

static void copy_half(struct stack_half *half, u64_vec *copy)
{
	if (!half->count || half->frames == copy->items)
		return;
	copy->count = 0;
	vec_append(copy, half->frames, half->count);
	half->frames = copy->items;
}

void joiner_copy_frames(struct joiner *j)
{
	vec_each (index, &j->borrowers) {
		struct open_sample *sample = &j->samples.items[*index];
		copy_half(&sample->joined.kernel, &sample->kernel_copy);
		copy_half(&sample->joined.user, &sample->user_copy);
		sample->is_borrower = false;
	}
	j->borrowers.count = 0;
}

/* A deep stack comes in fragments. The same frames again are another event's copy of it. */
static void append_fragment(struct joiner *j, struct open_sample *sample, bool is_user,
			    const struct decoded_stack *event)
{
	struct stack_half *half = is_user ? &sample->joined.user : &sample->joined.kernel;
	const uint64_t *frames = event->frames + (is_user ? event->kernel_count : 0);
	size_t count = is_user ? event->count - event->kernel_count : event->kernel_count;
	/* One frame too many tells the collector that the stack is cut. */
	count = MIN(count, MAX_STACK_DEPTH + 1 - half->count);
	if (!half->count) {
		*half = (struct stack_half){frames, count, event->hash};
		if (!sample->is_borrower)
			vec_push(&j->borrowers, (uint32_t)(sample - j->samples.items));
		sample->is_borrower = true;
	} else if (count != half->count || memcmp(half->frames, frames, count * sizeof *frames) != 0) {
		u64_vec *copy = is_user ? &sample->user_copy : &sample->kernel_copy;
		copy_half(half, copy);
		vec_append(copy, frames, count);
		*half = (struct stack_half){copy->items, copy->count, stack_hash_join(half->hash, event->hash)};
	}
}

/* Where the events that end a key's life were filtered out, the key leads to some later, unrelated stack. */
static void check_keyed_half(struct joiner *j, struct open_sample *sample, const struct stack_half *half)
{
	bool holds_leaf = (sample->joined.ip >= j->first_kernel_address) == (half == &sample->joined.kernel);
	if (holds_leaf && half->count && half->frames[0] != sample->joined.ip && !sample->has_bad_stack) {
		sample->has_bad_stack = true;
		j->wrong_stacks++;
	}
}

static void add_kernel_half(struct joiner *j, struct joined_thread *thread, const struct decoded_stack *event)
{
	struct open_sample *sample = sample_at_timestamp(j, thread, event->stamp, false);
	if (!sample)
		return;
	if (event->frames)
		append_fragment(j, sample, false, event);
	if (event->form != STACK_PLAIN)
		check_keyed_half(j, sample, &sample->joined.kernel);
	if (!event->frames) {
		j->undefined_keys++;
		sample->has_bad_stack = true; /* a user half alone would seem to call the leaf */
	} else if (!sample->awaits_user_half && !sample->joined.user.count && thread->pid &&
		   thread->pid != SYSTEM_PID) {
		sample->awaits_user_half = true;
		thread->awaiting++;
	}
}

static void give_user_half(struct joiner *j, struct open_sample *sample, const struct decoded_stack *event)
{
	if (event->frames)
		append_fragment(j, sample, true, event);
	sample->user_stamp = event->stamp;
}

/* The thread was seen in user mode between the sample and the event that this user half was logged for. */
static bool is_of_later_stay(const struct open_sample *sample, const struct decoded_stack *event)
{
	return sample->left_kernel > sample->ticks && sample->left_kernel <= event->stamp;
}

static void add_user_half(struct joiner *j, struct joined_thread *thread, const struct decoded_stack *event)
{
	struct open_sample *named = sample_at_timestamp(j, thread, event->stamp, true);
	bool is_new = named && !named->joined.user.count;
	j->undefined_keys += !event->frames && (named || thread->awaiting);
	for (size_t i = thread->open.count; i > thread->first_open; i--) {
		struct open_sample *sample = open_at(j, thread, i - 1);
		bool continues = !is_new && sample->joined.user.count && sample->user_stamp == event->stamp;
		if (!thread->awaiting && !continues)
			break;
		if (sample != named && (sample->awaits_user_half || continues) && !is_of_later_stay(sample, event))
			give_user_half(j, sample, event);
		thread->awaiting -= sample->awaits_user_half;
		sample->awaits_user_half = false;
	}
	if (named && (is_new || named->user_stamp == event->stamp))
		give_user_half(j, named, event);
	if (named && event->form != STACK_PLAIN)
		check_keyed_half(j, named, &named->joined.user);
}

void joiner_add_stack(struct joiner *j, struct joined_thread *thread, const struct decoded_stack *event)
{
	if (!thread->open.count)
		return;
	if (event->form == STACK_KERNEL_KEY || event->kernel_count)
		add_kernel_half(j, thread, event);
	if (event->form == STACK_USER_KEY || event->kernel_count < event->count)
		add_user_half(j, thread, event);
}

void joiner_end_thread(struct joiner *j, struct joined_thread *thread)
{
	for (size_t i = thread->open.count; i > thread->first_open && thread->awaiting; i--) {
		thread->awaiting -= open_at(j, thread, i - 1)->awaits_user_half;
		open_at(j, thread, i - 1)->awaits_user_half = false;
	}
}

void joiner_finish(struct joiner *j)
{
	vec_each (thread, &j->threads) {
		while (thread->open.count)
			close_oldest(j, thread);
		vec_free(&thread->open);
	}
	hand_on_closed(j);
	repeats_finish(&j->repeats);
	vec_each (sample, &j->samples) {
		vec_free(&sample->kernel_copy);
		vec_free(&sample->user_copy);
	}
	vec_free(&j->threads);
	pair_map_deinit(&j->thread_by_id);
	vec_free(&j->samples);
	vec_free(&j->spare_samples);
	vec_free(&j->closed);
	vec_free(&j->borrowers);
}
