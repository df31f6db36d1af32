/* The recorded events' attributes, and which of them a record belongs to. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "collect/events.h"
#include "readers/perf/format.h"
#include "readers/perf/runs.h"

enum { MAX_ATTRS = 8192 };

struct attr {
	uint32_t type;
	uint64_t config, period_or_frequency;
	uint64_t sample_type, read_format, branch_sample_type, user_registers, interrupt_registers;
	uint16_t max_stack; /* the most addresses in a call chain */
	bool inherit, uses_frequency, precise, sample_id_all, has_mmap_ids;
	bool has_chosen_clock, is_monotonic; /* by `perf record -k` */
	const char *name;                    /* or NULL */
	/* Byte offsets in a sample, and back from the end of other records. */
	size_t sample_time_offset, trailer_time_offset, trailer_size;
	const struct run_layout *run_layout; /* NULL unless its samples form runs; it never moves */
};

/* Zeroed when empty. */
struct attrs {
	VEC(struct attr) list;
	struct pair_map by_id, legacy_name_by_config;
	text_vec legacy_names;
	struct arena storage;
	bool some_lack_times, has_bpf_output;
	size_t sample_id_offset, trailer_id_offset;
	bool has_ids;
};

/* `ids` is an array of u64. False if the attr is too short, or past the limit. */
bool attrs_add(struct attrs *attrs, struct cursor attr, struct cursor ids);
/* The bytes that the attr at the cursor says it takes. */
uint32_t attr_stated_size(struct cursor attr);
/* `name` need not end in a NUL. */
void attrs_set_name(struct attrs *attrs, uint32_t index, struct cursor name);
/* From the obsolete table that names events by their config. */
void attrs_add_legacy_name(struct attrs *attrs, struct cursor entry);
void attrs_deinit(struct attrs *attrs);

/* These give an index, or NO_ID. */
uint32_t attrs_find_id(const struct attrs *attrs, uint64_t id);
uint32_t attrs_find_for_record(const struct attrs *attrs, const struct perf_record *record);
/* 0 if the record has none. */
uint64_t attr_record_time(const struct attr *attr, const struct perf_record *record);

/* NULL if the recording has none. */
const char *attrs_recorded_name(const struct attrs *attrs, const struct attr *attr);
/* As recorded, or else made from type and config. For the caller to free. */
char *attrs_event_name(const struct attrs *attrs, const struct attr *attr);
/* The period of samples that state none. */
uint64_t attr_fixed_period(const struct attr *attr);
enum event_kind attr_event_kind(const struct attr *attr);
/* BPF programs write their own samples through such an event. */
bool attr_is_bpf_output(const struct attr *attr);
bool attr_is_off_cpu(const struct attr *attr);
