#include "readers/etl/record.h"

#include "base/text.h"

enum header_kind { HEADER_UNKNOWN, HEADER_SYSTEM, HEADER_COMPACT, HEADER_PERF_INFO, HEADER_CLASSIC, HEADER_MANIFEST };
enum { MARKER_HEADER = 0xc0, MARKER_MESSAGE_MASK = 0xd0, MARKER_MESSAGE = 0x90, HAS_EXTENDED_ITEMS = 1 };

static const struct header_type {
	uint8_t kind, size, pointer_size;
} header_types[] = {
	[1] = {HEADER_SYSTEM, 32, 4},   [2] = {HEADER_SYSTEM, 32, 8},     [3] = {HEADER_COMPACT, 24, 4},
	[4] = {HEADER_COMPACT, 24, 8},  [16] = {HEADER_PERF_INFO, 16, 4}, [17] = {HEADER_PERF_INFO, 16, 8},
	[10] = {HEADER_CLASSIC, 48, 4}, [20] = {HEADER_CLASSIC, 48, 8},   [11] = {HEADER_CLASSIC, 72, 4},
	[21] = {HEADER_CLASSIC, 72, 8}, [18] = {HEADER_MANIFEST, 80, 4},  [19] = {HEADER_MANIFEST, 80, 8},
};

static enum etl_provider take_provider(struct cursor *c)
{
	static const struct {
		uint32_t first;
		uint16_t second, third;
		uint64_t rest;
		enum etl_provider provider;
	} known[] = {
		{0x68fdd900, 0x4a3e, 0x11d1, 0x84f40000f80464e3, PROVIDER_TRACE},
		{0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda00c04fd7ba7c, PROVIDER_PROCESS},
		{0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda00c04fd7ba7c, PROVIDER_THREAD},
		{0xce1dbfb4, 0x137e, 0x4da6, 0x87b03f59aa102cbc, PROVIDER_PERF_INFO},
		{0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe100a0c911f518, PROVIDER_IMAGE},
		{0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94f57fe20d0ce3, PROVIDER_STACK},
		{0xb3e675d7, 0x2554, 0x4f18, 0x830b2762732560de, PROVIDER_IMAGE_ID},
		{0x9b79ee91, 0xb5fd, 0x41c0, 0xa2434248e266e9d0, PROVIDER_SYSTEM_PATHS},
		{0x6a399ae0, 0x4bc6, 0x4de9, 0x870b3657f8947e7e, PROVIDER_LOST_EVENT},
		{0xe13c0d23, 0xccbc, 0x4e12, 0x931bd9cc2eee27e4, PROVIDER_CLR},
		{0xa669021c, 0xc450, 0x4609, 0xa0355af59af4df18, PROVIDER_CLR_RUNDOWN},
		{0x57277741, 0x3638, 0x4a4b, 0xbdba0ac6e45da56c, PROVIDER_SCRIPT},
	};
	uint32_t first = cursor_u32(c);
	uint16_t second = cursor_u16(c), third = cursor_u16(c);
	uint64_t rest = __builtin_bswap64(cursor_u64(c));
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].first == first && known[i].second == second && known[i].third == third &&
		    known[i].rest == rest)
			return known[i].provider;
	return PROVIDER_OTHER;
}

static void parse_kernel_header(struct cursor *c, struct header_type type, struct etl_record *record)
{
	uint16_t version = cursor_u16(c);
	cursor_seek(c, 6);
	uint8_t opcode = cursor_u8(c), group = cursor_u8(c);
	record->version = (uint8_t)version;
	record->event = ETL_EVENT(group, opcode);
	record->pid = 0;
	if (type.kind != HEADER_PERF_INFO) {
		cursor_skip(c, 4);
		record->pid = cursor_u32(c);
	}
	record->moment.ticks = cursor_u64(c);
	/* A PEBS index and counter values may stand between header and payload. */
	cursor_seek(c, type.size + 8 * (uint64_t)((version >> 15) + (version >> 8 & 7)));
}

static void parse_provider_header(struct cursor *c, struct header_type type, struct etl_record *record)
{
	cursor_seek(c, 4);
	uint8_t opcode_or_flags = cursor_u8(c);
	cursor_skip(c, 1);
	record->version = (uint8_t)cursor_u16(c);
	cursor_skip(c, 4);
	record->pid = cursor_u32(c);
	record->moment.ticks = cursor_u64(c);
	enum etl_provider provider = take_provider(c);
	unsigned code = opcode_or_flags;
	if (type.kind == HEADER_MANIFEST) {
		uint16_t id = cursor_u16(c);
		record->version = cursor_u8(c);
		cursor_skip(c, 2);
		code = provider >= PROVIDER_CLR ? id : cursor_u8(c);
	}
	record->event = ETL_EVENT(provider, code);
	cursor_seek(c, type.size);
	for (bool more = type.kind == HEADER_MANIFEST && opcode_or_flags & HAS_EXTENDED_ITEMS; more;) {
		uint16_t size = cursor_u16(c);
		cursor_skip(c, 2);
		more = cursor_u16(c) & 1;
		cursor_skip(c, (uint64_t)size - 6);
	}
}

bool etl_record_next_any(struct cursor *buffer, struct etl_record *record)
{
	struct cursor peek = *buffer;
	uint32_t opening = cursor_u32(&peek);
	if (peek.failed || opening == UINT32_MAX)
		return false;
	unsigned marker = opening >> 24, number = opening >> 16 & 0xff;
	struct header_type type = {HEADER_UNKNOWN, 8, 0};
	bool is_message = (marker & MARKER_MESSAGE_MASK) == MARKER_MESSAGE;
	if ((marker & MARKER_HEADER) == MARKER_HEADER && number < ARRAY_SIZE(header_types))
		type = header_types[number];
	bool is_kernel = type.kind >= HEADER_SYSTEM && type.kind <= HEADER_PERF_INFO;
	uint16_t size = is_kernel ? cursor_u16(&peek) : (uint16_t)opening;
	struct cursor c = cursor_split(buffer, size >= type.size && (type.kind || is_message) ? size : UINT64_MAX);
	if (buffer->failed)
		return false;
	cursor_skip(buffer, MIN(-(size_t)size % 8, cursor_left(buffer)));
	record->pointer_size = type.pointer_size;
	if (is_kernel)
		parse_kernel_header(&c, type, record);
	else if (!is_message)
		parse_provider_header(&c, type, record);
	if (is_message || c.failed)
		record->event = ETL_EVENT(PROVIDER_OTHER, 0);
	record->payload = cursor_split(&c, cursor_left(&c));
	return true;
}

char *etl_take_string(struct cursor *payload)
{
	const uint8_t *start = payload->data + payload->pos;
	size_t units = 0;
	while (cursor_left(payload) >= 2 && cursor_u16(payload))
		units++;
	text_buffer text = {0};
	text_append_utf16(&text, start, units);
	return text.items;
}
