#include "readers/etl/join.h"

#include "profile/samples.h"

/* A sample's first half has been seen to come 0.43 s late. */
enum { STACK_TIMEOUT_SECONDS = 2, MAX_OPEN_PER_THREAD = 1 << 15, SYSTEM_PID = 4 };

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

static struct raw_frame frame_at(uint64_t first_kernel_address, uint64_t address, bool is_caller)
{
	return (struct raw_frame){address - (is_caller && address),
				  address >= first_kernel_address ? SPACE_KERNEL : SPACE_USER};
}

/* A half opens with the interrupted instruction, unless that has just been put in front of it. */
static void append_half(struct joiner *j, const struct stack_half *half, enum frame_space space)
{
	if (!half->count)
		return;
	struct raw_frame *out = j->frames.items + j->frames.count;
	const uint64_t *frames = half->frames, first_kernel_address = j->first_kernel_address;
	out[0] = frame_at(first_kernel_address, frames[0], j->frames.count && out[-1].space == space);
	for (size_t i = 1, count = half->count; i < count; i++)
		out[i] = frame_at(first_kernel_address, frames[i], true);
	j->frames.count += half->count;
}

static void close_oldest(struct joiner *j, struct joined_thread *thread)
{
	struct open_sample *sample = open_at(j, thread, thread->first_open);
	if (sample->has_bad_stack)
		sample->kernel.count = sample->user.count = 0;
	vec_reserve(&j->frames, 1 + sample->kernel.count + sample->user.count);
	const struct stack_half *first = sample->kernel.count ? &sample->kernel : &sample->user;
	j->frames.count = 0;
	if (!first->count || first->frames[0] != sample->ip)
		j->frames.items[j->frames.count++] = frame_at(j->first_kernel_address, sample->ip, false);
	append_half(j, &sample->kernel, SPACE_KERNEL);
	append_half(j, &sample->user, SPACE_USER);
	/* Only 32-bit code is walked by frame pointers. It lies below 4 GiB, and its image tells the rest. */
	sample->ticket.sample.is_walked = sample->user.count && sample->user.frames[0] <= UINT32_MAX;
	sample->ticket.lacks_stack = !first->count;
	collector_close_sample(j->collector, &sample->ticket, j->frames.items, j->frames.count);
	sample->kernel.count = sample->user.count = 0;
	thread->awaiting -= sample->awaits_user_half;
	vec_push(&j->spare_samples, thread->open.items[thread->first_open++]);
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
	if (sample->kernel.count || sample->user.count)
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
	if (!collector_open_sample(j->collector, event, &sample->ticket))
		return;
	vec_push(&thread->open, j->spare_samples.items[--j->spare_samples.count]);
	sample->ticks = ticks;
	sample->ip = ip;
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
		if (!(user_half ? sample->user.count : sample->kernel.count))
			return sample;
		latest = latest ? latest : sample;
	}
	return latest;
}

static void own_frames(struct stack_half *half)
{
	if (!half->count || half->frames == half->own.items)
		return;
	half->own.count = 0;
	vec_append(&half->own, half->frames, half->count);
	half->frames = half->own.items;
}

void joiner_copy_frames(struct joiner *j)
{
	vec_each (index, &j->borrowers) {
		struct open_sample *sample = &j->samples.items[*index];
		own_frames(&sample->kernel);
		own_frames(&sample->user);
		sample->is_borrower = false;
	}
	j->borrowers.count = 0;
}

/* A deep stack comes in fragments. The same frames again are another event's copy of it. */
static void append_fragment(struct joiner *j, struct open_sample *sample, struct stack_half *half,
			    const uint64_t *frames, size_t count)
{
	/* One frame too many tells the collector that the stack is cut. */
	count = MIN(count, MAX_STACK_DEPTH + 1 - half->count);
	if (!half->count) {
		half->frames = frames;
		half->count = count;
		if (!sample->is_borrower)
			vec_push(&j->borrowers, (uint32_t)(sample - j->samples.items));
		sample->is_borrower = true;
	} else if (count != half->count || memcmp(half->frames, frames, count * sizeof *frames) != 0) {
		own_frames(half);
		half->own.count = half->count;
		vec_append(&half->own, frames, count);
		half->frames = half->own.items;
		half->count += count;
	}
}

/* Where the events that end a key's life were filtered out, the key leads to some later, unrelated stack. */
static void check_keyed_half(struct joiner *j, struct open_sample *sample, const struct stack_half *half)
{
	bool holds_leaf = (sample->ip >= j->first_kernel_address) == (half == &sample->kernel);
	if (holds_leaf && half->count && half->frames[0] != sample->ip && !sample->has_bad_stack) {
		sample->has_bad_stack = true;
		j->wrong_stacks++;
	}
}

static void add_kernel_half(struct joiner *j, struct joined_thread *thread, const struct decoded_stack *event)
{
	struct open_sample *sample = sample_at_timestamp(j, thread, event->stamp, false);
	if (!sample)
		return;
	append_fragment(j, sample, &sample->kernel, event->frames, event->kernel_count);
	if (event->form != STACK_PLAIN)
		check_keyed_half(j, sample, &sample->kernel);
	if (!event->frames) {
		j->undefined_keys++;
		sample->has_bad_stack = true; /* a user half alone would seem to call the leaf */
	} else if (!sample->awaits_user_half && !sample->user.count && thread->pid && thread->pid != SYSTEM_PID) {
		sample->awaits_user_half = true;
		thread->awaiting++;
	}
}

static void give_user_half(struct joiner *j, struct open_sample *sample, const struct decoded_stack *event)
{
	if (event->frames)
		append_fragment(j, sample, &sample->user, event->frames + event->kernel_count,
				event->count - event->kernel_count);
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
	bool is_new = named && !named->user.count;
	j->undefined_keys += !event->frames && (named || thread->awaiting);
	for (size_t i = thread->open.count; i > thread->first_open; i--) {
		struct open_sample *sample = open_at(j, thread, i - 1);
		bool continues = !is_new && sample->user.count && sample->user_stamp == event->stamp;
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
		check_keyed_half(j, named, &named->user);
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
	vec_each (sample, &j->samples) {
		vec_free(&sample->kernel.own);
		vec_free(&sample->user.own);
	}
	vec_free(&j->threads);
	pair_map_deinit(&j->thread_by_id);
	vec_free(&j->samples);
	vec_free(&j->spare_samples);
	vec_free(&j->borrowers);
	vec_free(&j->frames);
}
