#include "readers/etl/decode.h"

static void decode_sample(const struct etl_record *record, struct decoded_record *out)
{
	struct cursor c = record->payload;
	out->sample.ip = cursor_word(&c, record->pointer_size);
	out->tid = cursor_u32(&c);
	out->sample.count_or_source = cursor_u16(&c);
	out->sample.is_timer = record->event == EVENT_SAMPLE;
	out->sample.flags = out->sample.is_timer && cursor_left(&c) ? cursor_u8(&c) : 0;
	out->is_cut_short = c.failed;
}

/* In place if they are 64-bit numbers as this machine has them. */
static const uint64_t *take_frames(struct decoded_buffer *decoded, struct cursor c, unsigned pointer_size, size_t count)
{
	const void *stored = c.data + c.pos;
	if (pointer_size == sizeof(uint64_t) && !cursor_swaps(&c) && (uintptr_t)stored % sizeof(uint64_t) == 0)
		return stored;
	/* Room for all that the buffer can hold, so that earlier frames never move. */
	u64_vec *widened = &decoded->widened_frames;
	vec_reserve(widened, decoded->space.records_size / sizeof(uint32_t));
	uint64_t *frames = widened->items + widened->count;
	widened->count += count;
	for (size_t i = 0; i < count; i++)
		frames[i] = cursor_word(&c, pointer_size);
	return frames;
}

/* A stack that ends in the kernel is a kernel half. On ARM64 one record holds both halves. */
static size_t count_kernel_frames(const uint64_t *frames, size_t count, uint64_t first_kernel_address)
{
	if (!count || frames[count - 1] >= first_kernel_address)
		return count;
	size_t leading = 0;
	while (frames[leading] >= first_kernel_address)
		leading++;
	return leading;
}

static struct stack_hash absorb(struct stack_hash state, uint64_t frame)
{
	uint64_t low = (state.low ^ frame) * 0x9e3779b97f4a7c15U, high = (state.high + frame) * 0xd6e8feb86659fd93U;
	return (struct stack_hash){low ^ low >> 32, high ^ high >> 29};
}

static struct stack_hash hash_frames(const struct decoded_stack *stack, size_t count)
{
	uint64_t shape = count << 16 | stack->kernel_count;
	/* Even and odd frames are apart, so that the multiplications overlap. */
	struct stack_hash even = {hash_pair(1, shape), hash_pair(2, shape)}, odd = {even.high, even.low};
	if (stack->form != STACK_PLAIN) /* the prescan keeps equal frames in one place */
		return absorb(even, (uintptr_t)stack->frames);
	for (size_t i = 0; i + 1 < count; i += 2) {
		even = absorb(even, stack->frames[i]);
		odd = absorb(odd, stack->frames[i + 1]);
	}
	return stack_hash_join(count % 2 ? absorb(even, stack->frames[count - 1]) : even, odd);
}

static void decode_stack(const struct decoder *d, struct decoded_buffer *decoded, const struct etl_record *record,
			 struct decoded_record *out)
{
	struct cursor c = record->payload;
	struct decoded_stack *stack = &out->stack;
	stack->stamp = cursor_u64(&c);
	cursor_skip(&c, 4);
	out->tid = cursor_u32(&c);
	out->is_cut_short = c.failed;
	size_t count = 0;
	if (record->event == EVENT_STACK) {
		count = record->pointer_size == 8 ? cursor_left(&c) / 8 : cursor_left(&c) / 4;
		stack->form = STACK_PLAIN;
		stack->frames = take_frames(decoded, c, record->pointer_size, count);
		stack->kernel_count = (uint16_t)count_kernel_frames(stack->frames, count, d->first_kernel_address);
	} else {
		stack->form = record->event == EVENT_KERNEL_KEY ? STACK_KERNEL_KEY : STACK_USER_KEY;
		stack->frames =
			prescan_find_key(d->prescan, cursor_word(&c, record->pointer_size), out->moment, &count);
		stack->kernel_count = stack->form == STACK_KERNEL_KEY ? (uint16_t)count : 0;
	}
	stack->hash = hash_frames(stack, count);
	stack->count = (uint16_t)count; /* a record's size has 16 bits */
}

bool decode_buffer(const struct decoder *d, uint32_t rank, struct decoded_buffer *decoded)
{
	const struct etl_buffer *buffer = &d->trace->buffers.items[rank];
	struct cursor loaded;
	struct error ignored;
	decoded->records.count = decoded->widened_frames.count = 0;
	if (!etl_buffer_load(buffer, &decoded->space, &loaded, &ignored))
		return false;
	uint64_t sort_ticks = 0;
	struct cursor records = loaded;
	for (struct etl_record record; etl_record_next(&records, &record);) {
		if (!etl_is_sample_or_stack(record.event))
			continue;
		vec_reserve(&decoded->records, decoded->records.count + 1);
		struct decoded_record *out = &decoded->records.items[decoded->records.count++];
		out->sort_ticks = sort_ticks = MAX(sort_ticks, record.moment.ticks);
		out->moment = (struct etl_moment){record.moment.ticks, (uint64_t)rank << 32 | records.pos};
		out->cpu = buffer->cpu;
		out->is_stack = etl_provider_of(&record) == PROVIDER_STACK;
		if (out->is_stack)
			decode_stack(d, decoded, &record, out);
		else
			decode_sample(&record, out);
	}
	return decoded->records.count && decoded->records.items[0].sort_ticks >= buffer->first_ticks;
}

void decoded_buffer_deinit(struct decoded_buffer *decoded)
{
	vec_free(&decoded->records);
	etl_buffer_space_deinit(&decoded->space);
	vec_free(&decoded->widened_frames);
}
