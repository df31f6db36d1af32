#include "readers/perf/attrs.h"

#include <inttypes.h>

#include "base/text.h"

enum { FIRST_ATTR_SIZE = 64, KNOWN_ATTR_SIZE = 112, LINUX_CLOCK_MONOTONIC = 1, USUAL_MAX_STACK = 127 };
enum { TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_CACHE, TYPE_RAW, TYPE_BREAKPOINT, TYPE_FIRST_DYNAMIC };
enum { HARDWARE_CYCLES = 0, SOFTWARE_TASK_CLOCK = 1, SOFTWARE_DUMMY = 9, SOFTWARE_BPF_OUTPUT = 10 };
enum {
	FLAG_INHERIT = 1,
	FLAG_FREQUENCY = 10,
	FLAG_PRECISE = 15,
	FLAG_SAMPLE_ID_ALL = 18,
	FLAG_USE_CLOCKID = 25,
	FLAG_BUILD_ID = 34
};

/* The flags are C bit-fields, which big-endian compilers fill from the top of each byte. */
static bool has_flag(struct cursor flags, unsigned bit)
{
	cursor_skip(&flags, bit / 8);
	return cursor_u8(&flags) >> (flags.big_endian ? 7 - bit % 8 : bit % 8) & 1;
}

static struct attr parse_attr(struct cursor stored)
{
	uint8_t padded[KNOWN_ATTR_SIZE] = {0};
	uint32_t stated = attr_stated_size(stored);
	memcpy(padded, stored.data, MIN(MIN(stored.size, stated), sizeof padded));
	struct cursor c = cursor_over(padded, sizeof padded);
	c.big_endian = stored.big_endian;

	struct attr attr = {.type = cursor_u32(&c)};
	cursor_skip(&c, 4);
	attr.config = cursor_u64(&c);
	attr.period_or_frequency = cursor_u64(&c);
	attr.sample_type = cursor_u64(&c);
	attr.read_format = cursor_u64(&c);
	struct cursor flags = cursor_split(&c, 8);
	cursor_skip(&c, 24);
	attr.branch_sample_type = cursor_u64(&c);
	attr.user_registers = cursor_u64(&c);
	cursor_skip(&c, 4);
	attr.has_chosen_clock = has_flag(flags, FLAG_USE_CLOCKID);
	attr.is_monotonic = cursor_u32(&c) == LINUX_CLOCK_MONOTONIC && attr.has_chosen_clock;
	attr.interrupt_registers = cursor_u64(&c);
	cursor_skip(&c, 4);
	uint16_t max_stack = cursor_u16(&c);
	attr.max_stack = max_stack ? max_stack : USUAL_MAX_STACK;
	attr.has_mmap_ids = has_flag(flags, FLAG_BUILD_ID);
	attr.inherit = has_flag(flags, FLAG_INHERIT);
	attr.uses_frequency = has_flag(flags, FLAG_FREQUENCY);
	attr.precise = has_flag(flags, FLAG_PRECISE) || has_flag(flags, FLAG_PRECISE + 1);
	attr.sample_id_all = has_flag(flags, FLAG_SAMPLE_ID_ALL);

	uint64_t from_time = SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER;
	attr.sample_time_offset = fields_size(attr.sample_type, SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID);
	attr.trailer_time_offset = fields_size(attr.sample_type, from_time);
	attr.trailer_size = attr.sample_id_all ? fields_size(attr.sample_type, from_time | SAMPLE_TID) : 0;
	return attr;
}

uint32_t attr_stated_size(struct cursor attr)
{
	cursor_skip(&attr, 4);
	uint32_t size = cursor_u32(&attr);
	return MAX(size, FIRST_ATTR_SIZE);
}

/* All attrs of a recording agree on where the id is. */
static void locate_ids(struct attrs *attrs, uint64_t sample_type)
{
	attrs->has_ids = sample_type & (SAMPLE_IDENTIFIER | SAMPLE_ID);
	attrs->trailer_id_offset = 8;
	if (!(sample_type & SAMPLE_IDENTIFIER)) {
		attrs->sample_id_offset = fields_size(sample_type, SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR);
		attrs->trailer_id_offset += fields_size(sample_type, SAMPLE_STREAM_ID | SAMPLE_CPU);
	}
}

static const struct run_layout *run_layout_of(struct attrs *attrs, const struct attr *attr)
{
	struct run_layout layout;
	if (!run_layout_init(&layout, attr->sample_type) || attr_is_bpf_output(attr))
		return NULL;
	layout.precise = attr->precise;
	layout.max_stack = attr->max_stack;
	layout.fixed_period = attr_fixed_period(attr);
	return arena_copy(&attrs->storage, &layout, sizeof layout);
}

bool attrs_add(struct attrs *attrs, struct cursor stored, struct cursor ids)
{
	if (cursor_left(&stored) < FIRST_ATTR_SIZE || attrs->list.count == MAX_ATTRS)
		return false;
	struct attr attr = parse_attr(stored);
	attr.run_layout = run_layout_of(attrs, &attr);
	if (!attrs->list.count)
		locate_ids(attrs, attr.sample_type);
	attrs->some_lack_times |= !attr.sample_id_all || !(attr.sample_type & SAMPLE_TIME);
	attrs->has_bpf_output |= attr_is_bpf_output(&attr);
	while (cursor_left(&ids) >= 8)
		pair_map_put(&attrs->by_id, 0, cursor_u64(&ids), attrs->list.count);
	vec_push(&attrs->list, attr);
	return true;
}

static const char *copy_name(struct attrs *attrs, struct cursor name)
{
	const char *start = (const char *)name.data + name.pos;
	size_t length = strnlen(start, MIN(cursor_left(&name), MAX_RECORD_SIZE));
	return length ? arena_strndup(&attrs->storage, start, length) : NULL;
}

void attrs_set_name(struct attrs *attrs, uint32_t index, struct cursor name)
{
	const char *copy = index < attrs->list.count ? copy_name(attrs, name) : NULL;
	if (copy)
		attrs->list.items[index].name = copy;
}

void attrs_add_legacy_name(struct attrs *attrs, struct cursor entry)
{
	uint64_t config = cursor_u64(&entry);
	const char *name = copy_name(attrs, entry);
	if (!name)
		return;
	/* Events of different types can share a config, which then names neither. */
	bool ambiguous = pair_map_get(&attrs->legacy_name_by_config, 0, config) != NO_ID;
	pair_map_put(&attrs->legacy_name_by_config, 0, config, attrs->legacy_names.count);
	vec_push(&attrs->legacy_names, ambiguous ? NULL : name);
}

void attrs_deinit(struct attrs *attrs)
{
	vec_free(&attrs->list);
	vec_free(&attrs->legacy_names);
	pair_map_deinit(&attrs->by_id);
	pair_map_deinit(&attrs->legacy_name_by_config);
	arena_deinit(&attrs->storage);
}

uint32_t attrs_find_id(const struct attrs *attrs, uint64_t id)
{
	uint32_t index = pair_map_get(&attrs->by_id, 0, id);
	/* perf gives id 0 to the records that it makes up. */
	return index == NO_ID && (attrs->list.count == 1 || (attrs->list.count && !id)) ? 0 : index;
}

uint32_t attrs_find_for_record(const struct attrs *attrs, const struct perf_record *record)
{
	if (attrs->list.count <= 1)
		return attrs->list.count ? 0 : NO_ID;
	struct cursor body = record->body;
	if (record->type == RECORD_SAMPLE) {
		cursor_seek(&body, attrs->sample_id_offset);
		return attrs->has_ids ? attrs_find_id(attrs, cursor_u64(&body)) : NO_ID;
	}
	cursor_seek(&body, body.size - attrs->trailer_id_offset);
	uint32_t index =
		attrs->has_ids && attrs->list.items[0].sample_id_all ? attrs_find_id(attrs, cursor_u64(&body)) : 0;
	return index == NO_ID ? 0 : index;
}

uint64_t attr_record_time(const struct attr *attr, const struct perf_record *record)
{
	bool is_sample = record->type == RECORD_SAMPLE;
	if (!(attr->sample_type & SAMPLE_TIME) || (!is_sample && !attr->sample_id_all))
		return 0;
	struct cursor body = record->body;
	cursor_seek(&body, is_sample ? attr->sample_time_offset : body.size - attr->trailer_time_offset);
	uint64_t time = cursor_u64(&body);
	return time == UINT64_MAX ? 0 : time;
}

static const char *standard_name(const struct attr *attr)
{
	static const char *const hardware[] = {
		"cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
		"branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
	};
	/* On a hybrid CPU the upper half of a hardware config names the core type. */
	if (attr->type == TYPE_HARDWARE && (uint32_t)attr->config < ARRAY_SIZE(hardware))
		return hardware[(uint32_t)attr->config];
	return attr->type == TYPE_SOFTWARE && attr->config < ARRAY_SIZE(software) ? software[attr->config] : NULL;
}

const char *attrs_recorded_name(const struct attrs *attrs, const struct attr *attr)
{
	uint32_t legacy = pair_map_get(&attrs->legacy_name_by_config, 0, attr->config);
	return attr->name || legacy == NO_ID ? attr->name : attrs->legacy_names.items[legacy];
}

char *attrs_event_name(const struct attrs *attrs, const struct attr *attr)
{
	const char *name = attrs_recorded_name(attrs, attr);
	if (name)
		return xstrdup(name);
	name = standard_name(attr);
	if (name && attr->type == TYPE_HARDWARE && attr->config >> 32)
		return text_format("cpu_%" PRIu64 "/%s/", attr->config >> 32, name);
	if (name)
		return xstrdup(name);
	if (attr->type == TYPE_RAW)
		return text_format("r%" PRIx64, attr->config);
	if (attr->type == TYPE_TRACEPOINT)
		return text_format("tracepoint-%" PRIu64, attr->config);
	return text_format("event-%" PRIu32 "-0x%" PRIx64, attr->type, attr->config);
}

enum event_kind attr_event_kind(const struct attr *attr)
{
	if (attr->type == TYPE_HARDWARE && (uint32_t)attr->config == HARDWARE_CYCLES)
		return EVENT_CYCLES;
	if (attr->type == TYPE_SOFTWARE && attr->config <= SOFTWARE_TASK_CLOCK)
		return EVENT_CLOCK;
	if (attr_is_off_cpu(attr))
		return EVENT_OTHER;
	if (attr->type == TYPE_SOFTWARE && (attr->config == SOFTWARE_DUMMY || attr->config == SOFTWARE_BPF_OUTPUT))
		return EVENT_CARRIER;
	/* Hardware tracers are among these. */
	return attr->type >= TYPE_FIRST_DYNAMIC ? EVENT_CARRIER : EVENT_OTHER;
}

bool attr_is_bpf_output(const struct attr *attr)
{
	return attr->type == TYPE_SOFTWARE && attr->config == SOFTWARE_BPF_OUTPUT;
}

bool attr_is_off_cpu(const struct attr *attr)
{
	return attr_is_bpf_output(attr) && attr->name && text_starts_with(attr->name, "offcpu-time");
}

uint64_t attr_fixed_period(const struct attr *attr)
{
	if (!attr->uses_frequency)
		return attr->period_or_frequency;
	return attr_event_kind(attr) == EVENT_CLOCK && attr->period_or_frequency
		       ? 1000000000 / attr->period_or_frequency
		       : 1;
}
