/* The records in a buffer. The same event may come under several kinds of header, which this hides. */
#pragma once

#include "base/cursor.h"

/* The first are the kernel's own group numbers. */
enum etl_provider {
	PROVIDER_TRACE = 0,
	PROVIDER_PROCESS = 3,
	PROVIDER_THREAD = 5,
	PROVIDER_PERF_INFO = 15,
	PROVIDER_IMAGE = 20,
	PROVIDER_STACK = 24,
	PROVIDER_IMAGE_ID = 256,
	PROVIDER_SYSTEM_PATHS,
	PROVIDER_LOST_EVENT,
	PROVIDER_CLR,
	PROVIDER_CLR_RUNDOWN,
	PROVIDER_SCRIPT,
	PROVIDER_OTHER,
};

#define ETL_EVENT(provider, code) ((uint32_t)(provider) << 16 | (code))

enum etl_event {
	EVENT_SAMPLE = ETL_EVENT(PROVIDER_PERF_INFO, 46),
	EVENT_COUNTER_SAMPLE = ETL_EVENT(PROVIDER_PERF_INFO, 47),
	EVENT_SET_INTERVAL = ETL_EVENT(PROVIDER_PERF_INFO, 72),
	EVENT_COLLECTION_START = ETL_EVENT(PROVIDER_PERF_INFO, 73),
	EVENT_COLLECTION_END = ETL_EVENT(PROVIDER_PERF_INFO, 74),
	EVENT_STACK = ETL_EVENT(PROVIDER_STACK, 32),
	EVENT_KEY_DELETED = ETL_EVENT(PROVIDER_STACK, 35),
	EVENT_KEY_RUNDOWN = ETL_EVENT(PROVIDER_STACK, 36),
	EVENT_KERNEL_KEY = ETL_EVENT(PROVIDER_STACK, 37),
	EVENT_USER_KEY = ETL_EVENT(PROVIDER_STACK, 38),
};

/* A point in the trace. Equal timestamps are common, and are settled by place: the buffer's rank, then the offset. */
struct etl_moment {
	uint64_t ticks, place;
};

static inline int etl_moment_compare(struct etl_moment a, struct etl_moment b)
{
	if (a.ticks != b.ticks)
		return a.ticks < b.ticks ? -1 : 1;
	return (a.place > b.place) - (a.place < b.place);
}

struct etl_record {
	struct etl_moment moment; /* etl_record_next sets only the ticks */
	uint32_t event;           /* ETL_EVENT of its provider and its opcode, or for a manifest's event its id */
	uint32_t pid;             /* the header's, which for the kernel's events is not the subject's */
	uint8_t version, pointer_size;
	struct cursor payload;
};

static inline enum etl_provider etl_provider_of(const struct etl_record *record)
{
	return (enum etl_provider)(record->event >> 16);
}

static inline unsigned etl_code_of(const struct etl_record *record)
{
	return record->event & 0xffff;
}

static inline bool etl_is_sample_or_stack(uint32_t event)
{
	return event == EVENT_SAMPLE || event == EVENT_COUNTER_SAMPLE || event == EVENT_STACK ||
	       event == EVENT_KERNEL_KEY || event == EVENT_USER_KEY;
}

/* For etl_record_next. */
bool etl_record_next_any(struct cursor *buffer, struct etl_record *record);

/*
 * False at the end of the buffer. If the rest of it cannot be read, the cursor fails too.
 *
 * Nearly all records have a 64-bit perfinfo header with nothing added to it, which is read here. The others are parsed
 * into copies, so that the caller's cursor and record can stay in registers.
 */
__attribute__((always_inline)) static inline bool etl_record_next(struct cursor *buffer, struct etl_record *record)
{
	enum { HEADER_SIZE = 16, USUAL_KIND = 0xc01100 };
	size_t left = cursor_left(buffer);
	if (left >= HEADER_SIZE) {
		struct cursor header = cursor_over(buffer->data + buffer->pos, HEADER_SIZE);
		uint32_t opening = cursor_u32(&header);
		size_t size = cursor_u16(&header), padded = (size + 7) / 8 * 8;
		if (opening >> 8 == USUAL_KIND && size >= HEADER_SIZE && padded <= left) {
			uint8_t opcode = cursor_u8(&header), group = cursor_u8(&header);
			record->moment.ticks = cursor_u64(&header);
			record->event = ETL_EVENT(group, opcode);
			record->pid = 0;
			record->version = (uint8_t)opening;
			record->pointer_size = 8;
			record->payload = cursor_over(header.data + HEADER_SIZE, size - HEADER_SIZE);
			buffer->pos += padded;
			return true;
		}
	}
	struct cursor rest = *buffer;
	struct etl_record other = {0};
	bool has_record = etl_record_next_any(&rest, &other);
	*buffer = rest;
	*record = other;
	return has_record;
}

/* Takes a NUL-terminated UTF-16 string, as UTF-8 for the caller to free. A missing one is "". */
char *etl_take_string(struct cursor *payload);
