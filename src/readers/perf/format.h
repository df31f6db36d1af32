/* The numbers of the perf.data format. They are spelled out because the host's kernel headers may be older. */
#pragma once

#include "base/cursor.h"

enum record_type {
	RECORD_MMAP = 1,
	RECORD_LOST = 2,
	RECORD_COMM = 3,
	RECORD_FORK = 7,
	RECORD_SAMPLE = 9,
	RECORD_MMAP2 = 10,
	RECORD_LOST_SAMPLES = 13,
	RECORD_KSYMBOL = 17,
	RECORD_CGROUP = 19,
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_HEADER_ATTR = 64,
	RECORD_HEADER_EVENT_TYPE = 65,
	RECORD_HEADER_TRACING_DATA = 66,
	RECORD_HEADER_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_HEADER_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum record_misc {
	MISC_MODE_MASK = 7,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_SYNTHESIZED = 1 << 13,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_LOST_BY_FILTER = 1 << 15,
};

/* simpleperf's own bit in a mapping's protection: the code was compiled at run time. */
enum { PROTECTION_SIMPLEPERF_JIT = 0x4000 };

enum cpu_mode { MODE_KERNEL = 1, MODE_USER, MODE_HYPERVISOR, MODE_GUEST_KERNEL, MODE_GUEST_USER };

/* A call chain's entries from MARKER_FIRST up are no addresses, but give the mode of those after them. */
enum marker {
	MARKER_KERNEL = -128,
	MARKER_USER = -512,
	MARKER_USER_DEFERRED = -640,
	MARKER_GUEST_USER = -2560,
	MARKER_FIRST = -4095,
};

enum sample_field {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_ADDR = 1 << 3,
	SAMPLE_READ = 1 << 4,
	SAMPLE_CALLCHAIN = 1 << 5,
	SAMPLE_ID = 1 << 6,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_STREAM_ID = 1 << 9,
	SAMPLE_RAW = 1 << 10,
	SAMPLE_BRANCH_STACK = 1 << 11,
	SAMPLE_REGS_USER = 1 << 12,
	SAMPLE_STACK_USER = 1 << 13,
	SAMPLE_WEIGHT = 1 << 14,
	SAMPLE_DATA_SRC = 1 << 15,
	SAMPLE_IDENTIFIER = 1 << 16,
	SAMPLE_TRANSACTION = 1 << 17,
	SAMPLE_REGS_INTR = 1 << 18,
	SAMPLE_PHYS_ADDR = 1 << 19,
	SAMPLE_CGROUP = 1 << 21,
	SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

enum read_field {
	READ_TIME_ENABLED = 1 << 0,
	READ_TIME_RUNNING = 1 << 1,
	READ_ID = 1 << 2,
	READ_GROUP = 1 << 3,
	READ_LOST = 1 << 4,
};

enum branch_option {
	BRANCH_ANY = 1 << 3,
	BRANCH_CALL_STACK = 1 << 11,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19
};

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_STAT = 19,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_SIMPLEPERF_FILE = 128,
	FEATURE_SIMPLEPERF_META = 129,
	FEATURE_SIMPLEPERF_FILE2 = 132,
	FEATURE_COUNT = 256,
};

enum { RECORD_HEADER_SIZE = 8, MAX_RECORD_SIZE = 0xffff, BUILD_ID_FIELD_SIZE = 20 };

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
};

/* Takes the record at the cursor, which fails if it is not all there or its size is impossible. */
static inline struct perf_record record_take(struct cursor *bytes)
{
	struct perf_record record;
	record.type = cursor_u32(bytes);
	record.misc = cursor_u16(bytes);
	record.body = cursor_split(bytes, (uint64_t)cursor_u16(bytes) - RECORD_HEADER_SIZE);
	return record;
}

/* These carry, in pipe layout, what a file has in its header. They have no time. */
static inline bool record_is_header(uint32_t type)
{
	return type == RECORD_HEADER_ATTR || type == RECORD_HEADER_EVENT_TYPE || type == RECORD_HEADER_BUILD_ID ||
	       type == RECORD_EVENT_UPDATE || type == RECORD_TIME_CONV || type == RECORD_HEADER_FEATURE;
}

/* The bytes taken by those of the 8-byte fields in `wanted` that `present` has. */
static inline size_t fields_size(uint64_t present, uint64_t wanted)
{
	return present & wanted ? 8 * (size_t)__builtin_popcountll(present & wanted) : 0;
}
