#include "readers/etl/trace.h"

#include <inttypes.h>

#include "base/decompress.h"
#include "readers/etl/lznt1.h"
#include "readers/etl/xpress.h"
#include "readers/etl/xpress_huffman.h"

enum { BUFFER_HEADER_SIZE = 72, MAX_BUFFER_SIZE = 64 << 20, BUFFER_TYPE_HEADER = 4, MODE_CIRCULAR = 2 };
enum { FLAG_LOSS = 0x06, FLAG_WIDE_CPU = 0x20, FLAG_COMPRESSED = 0x40 };
enum { COMPRESSION_LZNT1 = 2, COMPRESSION_XPRESS, COMPRESSION_HUFFMAN };
enum { CLOCK_SYSTEM_TIME = 2, CLOCK_CYCLES = 3, FILETIME_PER_SECOND = 10000000 };

bool etl_probe(struct cursor head)
{
	struct cursor type = cursor_at(head, 54), first = cursor_at(head, BUFFER_HEADER_SIZE + 2);
	uint16_t kind = cursor_u16(&first);
	cursor_skip(&first, 2);
	return cursor_u16(&type) == BUFFER_TYPE_HEADER && (kind == 0xc001 || kind == 0xc002) && !cursor_u16(&first) &&
	       !first.failed;
}

static uint32_t u32_at(struct cursor c, uint64_t offset)
{
	cursor_seek(&c, offset);
	return cursor_u32(&c);
}

bool etl_header_parse(struct cursor head, struct etl_header *header)
{
	enum { SYSTEM_HEADER_SIZE = 32 };
	struct cursor record = cursor_at(head, BUFFER_HEADER_SIZE + 2);
	*header = (struct etl_header){.pointer_size = cursor_u8(&record) == 1 ? 4 : 8, .compression = u32_at(head, 44)};
	cursor_seek(&record, BUFFER_HEADER_SIZE + 16);
	header->start_ticks = cursor_u64(&record);
	cursor_seek(&record, BUFFER_HEADER_SIZE + SYSTEM_HEADER_SIZE);
	struct cursor c = cursor_split(&record, cursor_left(&record));
	header->is_circular = u32_at(c, 32) & MODE_CIRCULAR;
	header->buffers_written = u32_at(c, 36);
	header->events_lost = u32_at(c, 48);
	cursor_seek(&c, 16);
	header->span.end = cursor_u64(&c);
	cursor_seek(&c, 232 + 2 * (uint64_t)header->pointer_size);
	header->span.boot_time = cursor_u64(&c);
	header->span.ticks_per_second = cursor_u64(&c);
	header->span.start = cursor_u64(&c);
	header->span.clock = cursor_u32(&c);
	header->buffers_lost = cursor_u32(&c);
	if (header->span.clock == CLOCK_SYSTEM_TIME)
		header->span.ticks_per_second = FILETIME_PER_SECOND;
	else if (header->span.clock == CLOCK_CYCLES)
		header->span.ticks_per_second = u32_at(c, 52) * (uint64_t)1000000;
	if (!header->span.end) /* the session was never stopped */
		header->span.end = UINT64_MAX;
	if (u32_at(c, 44) == 8) /* a 32-bit program may have written the header of a 64-bit system's trace */
		header->pointer_size = 8;
	return etl_probe(head) && !c.failed;
}

static struct etl_buffer parse_buffer(struct source *source, uint64_t offset, struct cursor c)
{
	struct etl_buffer buffer = {
		.source = source, .offset = offset, .stored_size = u32_at(c, 0), .used_size = u32_at(c, 48)};
	unsigned flags = u32_at(c, 52) & 0xffff;
	buffer.cpu = (uint16_t)(u32_at(c, 40) & (flags & FLAG_WIDE_CPU ? 0xffff : 0xff));
	buffer.is_compressed = flags & FLAG_COMPRESSED;
	buffer.reports_loss = flags & FLAG_LOSS;
	cursor_seek(&c, 24);
	buffer.sequence = cursor_u64(&c);
	return buffer;
}

static bool is_plausible(const struct etl_buffer *buffer)
{
	return buffer->stored_size >= BUFFER_HEADER_SIZE && buffer->stored_size <= MAX_BUFFER_SIZE &&
	       buffer->used_size >= BUFFER_HEADER_SIZE &&
	       buffer->used_size <= (buffer->is_compressed ? MAX_BUFFER_SIZE : buffer->stored_size);
}

static bool check_compression(const struct source *source, uint32_t kind, struct error *err)
{
	return (kind >= COMPRESSION_LZNT1 && kind <= COMPRESSION_HUFFMAN) ||
	       error_set(err, ERR_UNSUPPORTED,
			 "%s: its compression is of an unknown kind (%" PRIu32
			 "); rewrite it on Windows with `xperf -merge IN.etl OUT.etl`",
			 source->name, kind);
}

static bool decompress_body(const struct etl_buffer *buffer, struct cursor in, uint8_t *out, size_t size)
{
	if (buffer->compression == COMPRESSION_LZNT1)
		return lznt1_decompress(in, out, size);
	if (buffer->compression == COMPRESSION_HUFFMAN)
		return xpress_huffman_decompress(in, out, size);
	return xpress_decompress(in, out, size);
}

static int compare_sequences(const void *a, const void *b)
{
	const struct etl_buffer *left = a, *right = b;
	return left->sequence != right->sequence ? COMPARE(left->sequence, right->sequence)
						 : COMPARE(left->offset, right->offset);
}

static bool list_buffers(struct etl_trace *trace, struct source *source, const struct etl_header *header,
			 struct error *err)
{
	uint32_t fixed_size = u32_at(source_head(source), 0), listed = 0;
	uint64_t offset = 0, bad_offset = 0, blank_offset = 0, decompressed_size = 0;
	bool has_fixed_size =
		u32_at(source_head(source), BUFFER_HEADER_SIZE + 32) == fixed_size && fixed_size >= BUFFER_HEADER_SIZE;
	for (; offset < source->size; listed++) {
		uint8_t bytes[BUFFER_HEADER_SIZE] = {0};
		size_t got;
		if (!source_read(source, offset, bytes, sizeof bytes, &got, err))
			return false;
		struct etl_buffer buffer = parse_buffer(source, offset, cursor_over(bytes, sizeof bytes));
		if (got < sizeof bytes)
			break;
		has_fixed_size &= !buffer.is_compressed || !is_plausible(&buffer);
		if (is_plausible(&buffer) && (!has_fixed_size || buffer.stored_size == fixed_size)) {
			if (buffer.is_compressed && !check_compression(source, header->compression, err))
				return false;
			decompressed_size += buffer.used_size;
			if (!decompression_check(source->name, source_stored_size(source), decompressed_size, err))
				return false;
			buffer.compression = (uint8_t)header->compression;
			if (!source_has_gap(source, offset, buffer.stored_size))
				vec_push(&trace->buffers, buffer);
			bad_offset = bad_offset || header->is_circular ? bad_offset : blank_offset;
		} else if (!buffer.stored_size && !buffer.used_size && has_fixed_size) {
			/* A blank buffer is unused space at the end of the file. It is damage only if good buffers
			 * follow. */
			blank_offset = blank_offset ? blank_offset : offset + 1;
		} else if (!bad_offset) {
			bad_offset = offset + 1;
		}
		if (!has_fixed_size &&
		    (buffer.stored_size < BUFFER_HEADER_SIZE || buffer.stored_size > MAX_BUFFER_SIZE)) {
			offset = source->size;
			break;
		}
		offset += has_fixed_size ? fixed_size : buffer.stored_size;
	}
	if (bad_offset && !source_has_gap(source, 0, source->size))
		vec_push(&trace->damage, text_format("%s: offset %#" PRIx64 ": a buffer's header is damaged",
						     source->name, bad_offset - 1));
	else if (source->damage || offset != source->size || (listed < header->buffers_written && !header->is_circular))
		vec_push(&trace->damage,
			 text_format("%s: %s", source->name, source->damage ? source->damage : "it is cut short"));
	return true;
}

bool etl_trace_add_file(struct etl_trace *trace, struct source *source, struct error *err)
{
	struct etl_header header;
	if (!etl_header_parse(source_head(source), &header))
		return error_set(err, ERR_CORRUPT, "%s: this trace is cut short inside its header; record again",
				 source->name);
	if (!trace->name || header.span.start < trace->header.span.start)
		trace->header = header;
	trace->name = trace->name ? trace->name : source->name;
	trace->events_lost += header.events_lost;
	trace->buffers_lost += header.buffers_lost;
	size_t first = trace->buffers.count;
	if (!source_make_seekable(source, err) || !list_buffers(trace, source, &header, err))
		return false;
	if (header.is_circular && trace->buffers.count > first)
		sort_items(trace->buffers.items + first, trace->buffers.count - first, sizeof(struct etl_buffer),
			   compare_sequences);
	return true;
}

void etl_trace_deinit(struct etl_trace *trace)
{
	vec_free(&trace->buffers);
	string_list_deinit(&trace->damage);
}

bool etl_buffer_load(const struct etl_buffer *buffer, struct etl_buffer_space *space, struct cursor *records,
		     struct error *err)
{
	size_t size = buffer->used_size - BUFFER_HEADER_SIZE, got;
	size_t stored = buffer->is_compressed ? buffer->stored_size - BUFFER_HEADER_SIZE : size;
	space->records_size = size;
	vec_reserve(&space->stored, stored);
	if (!source_read(buffer->source, buffer->offset + BUFFER_HEADER_SIZE, space->stored.items, stored, &got, err))
		return false;
	*records = cursor_over(space->stored.items, got);
	if (buffer->is_compressed) {
		vec_reserve(&space->decompressed, size);
		bool is_sound = decompress_body(buffer, *records, space->decompressed.items, size);
		*records = cursor_over(space->decompressed.items, size);
		records->failed = !is_sound;
	}
	return true;
}

void etl_buffer_space_deinit(struct etl_buffer_space *space)
{
	vec_free(&space->stored);
	vec_free(&space->decompressed);
}
