#include "readers/perf/jit.h"

#include "base/heap.h"
#include "collect/address_space.h"
#include "readers/perf/jit_files.h"
#include "readers/perf/jitdump.h"

#define SECOND_NANOS INT64_C(1000000000)
#define DAY_NANOS (86400 * SECOND_NANOS)

struct jit_process {
	int32_t pid;
	uint64_t start_time; /* 0 if it began before the recording */
	bool has_code_memory, looked_for_map, lacks_map, looked_for_dump;
	struct code_names names;
	struct jitdump dump;
	struct address_space *code_heap; /* the anonymous memory that has been given its names */
};

struct jit {
	VEC(struct jit_process) processes;
	struct pair_map process_by_pid;
	VEC(struct heap_key) due_dumps; /* a heap: the time of each jitdump's next record, and its process */
	struct symfs_maps symfs_maps;
	uint64_t now;
	bool has_cycle_rate;
	uint64_t cycle_shift, cycle_multiplier, cycle_zero;
};

/* Valid until the next call. */
static struct jit_process *process_of(struct jit *jit, int32_t pid)
{
	uint32_t index = pair_map_get(&jit->process_by_pid, 0, (uint32_t)pid);
	if (index != NO_ID)
		return &jit->processes.items[index];
	pair_map_put(&jit->process_by_pid, 0, (uint32_t)pid, jit->processes.count);
	vec_push(&jit->processes, (struct jit_process){.pid = pid});
	return vec_last(&jit->processes);
}

static void apply_names(struct perf_recording *r, const struct jit_process *process, uint64_t start, uint64_t end,
			enum symbol_reach reach)
{
	size_t first = vec_count_up_to(&process->names.ranges, start);
	for (size_t i = first ? first - 1 : 0; i < process->names.ranges.count; i++) {
		const struct named_code *code = &process->names.ranges.items[i];
		if (code->start >= end)
			break;
		struct code_symbol symbol = {.name = code->name};
		collector_name_code(r->collector, process->pid, code->start, code->end - code->start,
				    code->name ? &symbol : NULL, reach);
	}
}

static bool predates_process(const struct perf_recording *r, const struct jit_process *process, int64_t modified)
{
	if (!process->start_time)
		return false;
	if (!r->facts.has_clock_offset) /* all that is known is when the recording was last written */
		return modified < r->source->modified_nanos - DAY_NANOS;
	/* File times are coarse. */
	return modified < (int64_t)(process->start_time + (uint64_t)r->facts.clock_offset - 2 * SECOND_NANOS);
}

/* Returns whether any address has several names. */
static bool settle_names(struct perf_recording *r, struct jit_process *process, const char *path)
{
	if (process->names.is_past_limit)
		warning_add(r->request->warnings, "%s: ignored, as it has more names than the limit of %d", path,
			    MAX_CODE_NAMES);
	return code_names_settle(&process->names);
}

static void read_map(struct perf_recording *r, struct jit_process *process, const char *path)
{
	struct warnings *warnings = r->request->warnings;
	struct mapped_file file = {0};
	struct error err;
	if (!file_map(path, &file, &err)) {
		warning_add(warnings, "%s: cannot be read, so JIT code has no names; check its permissions", path);
		return;
	}
	if (predates_process(r, process, file.status.modified_nanos)) {
		warning_add(warnings, "%s: ignored, as it is older than the process and so of another run", path);
	} else {
		code_names_add_map(&process->names, cursor_over(file.data, file.size));
		if (file.size && !process->names.ranges.count)
			warning_add(warnings, "%s: ignored, as none of its lines is `START SIZE NAME` in hex", path);
	}
	file_unmap(&file);
	if (settle_names(r, process, path))
		warning_add(warnings,
			    "%s: addresses that have several names are left unnamed; "
			    "a jitdump recorded with `perf record -k 1` tells them apart",
			    path);
}

static void look_for_map(struct perf_recording *r, struct jit_process *process)
{
	AUTO_FREE char *path = jit_find_map(r, process->pid);
	process->looked_for_map = true;
	process->lacks_map = !path;
	if (path)
		read_map(r, process, path);
}

static void look_for_map_by_address(struct perf_recording *r, struct jit_process *process, uint64_t start, uint64_t end)
{
	text_vec paths = {0};
	jit_find_maps_by_address(r, &r->jit->symfs_maps, start, end, &paths);
	process->lacks_map = !paths.count;
	AUTO_FREE char *shown = text_printable(paths.count ? paths.items[0] : "");
	if (paths.count == 1) {
		warning_add(r->request->warnings, "%s: taken for the map of process %d, in whose memory its code lies",
			    shown, process->pid);
		read_map(r, process, paths.items[0]);
	} else if (paths.count) {
		warning_add(
			r->request->warnings,
			"%s and %zu more fit the memory of process %d, so none is used; put the right one beside the "
			"recording as perf-%d.map",
			shown, paths.count - 1, process->pid, process->pid);
	}
	vec_free(&paths);
}

/* On the recording's clock. False if no record is left. */
static bool next_time(const struct jit *jit, const struct jitdump *dump, uint64_t *time)
{
	if (!jitdump_next_time(dump, time))
		return false;
	if (dump->counts_cycles) {
		uint64_t high = *time >> jit->cycle_shift, low = *time - (high << jit->cycle_shift);
		*time = jit->cycle_zero + high * jit->cycle_multiplier +
			(low * jit->cycle_multiplier >> jit->cycle_shift);
	}
	return true;
}

static bool shares_clock(const struct perf_recording *r, const struct jitdump *dump)
{
	if (r->attrs.some_lack_times || !r->attrs.list.count)
		return false;
	const struct attr *attr = &r->attrs.list.items[0];
	return dump->counts_cycles ? r->jit->has_cycle_rate && !attr->has_chosen_clock : attr->is_monotonic;
}

static void read_dump(struct perf_recording *r, struct jit_process *process, const char *recorded)
{
	struct warnings *warnings = r->request->warnings;
	AUTO_FREE char *path = jit_find_dump(r, process->pid, recorded);
	uint64_t first;
	process->looked_for_dump = true;
	if (!path || !jitdump_open(&process->dump, path)) {
		AUTO_FREE char *shown = text_printable(path ? path : recorded);
		warning_add(warnings, "%s: %s; put the process's jitdump beside the recording to name its JIT code",
			    shown, path ? "not a readable jitdump" : "not found");
		return;
	}
	AUTO_FREE char *shown = text_printable(path);
	if (!shares_clock(r, &process->dump)) {
		warning_add(
			warnings,
			"%s: its clock is not the recording's, so only addresses that were never reused are named; %s",
			shown, process->dump.counts_cycles ? "record without -k" : "record with `perf record -k 1`");
		process->looked_for_map = true;
		code_names_deinit(&process->names);
		jitdump_list_names(&process->dump, &process->names);
		settle_names(r, process, shown);
		apply_names(r, process, 0, UINT64_MAX, REACH_MEMORY);
	} else if (next_time(r->jit, &process->dump, &first) && first < process->start_time) {
		warning_add(warnings, "%s: ignored, as it is older than the process and so of another run", shown);
	} else {
		heap_push(&r->jit->due_dumps, (struct heap_key){0, (uint64_t)(process - r->jit->processes.items)});
		return;
	}
	jitdump_close(&process->dump);
}

bool jit_has_due(const struct jit *jit, uint64_t time, uint64_t *due)
{
	*due = jit->due_dumps.count ? jit->due_dumps.items[0].major : 0;
	return jit->due_dumps.count && *due <= time;
}

void jit_advance(struct perf_recording *r, uint64_t time)
{
	struct jit *jit = r->jit;
	jit->now = time;
	for (uint64_t due; jit_has_due(jit, time, &due);) {
		struct heap_key *dump = jit->due_dumps.items;
		struct jit_process *process = &jit->processes.items[dump->minor];
		bool has_more;
		while ((has_more = next_time(jit, &process->dump, &dump->major)) && dump->major <= time)
			jitdump_apply_next(&process->dump, r->collector, process->pid);
		if (has_more) {
			heap_reorder(&jit->due_dumps);
		} else {
			jitdump_close(&process->dump);
			heap_remove_first(&jit->due_dumps);
		}
	}
}

static void map_with_names(struct perf_recording *r, const struct jit_process *process,
			   const struct mapping_event *memory, uint64_t start, uint64_t end)
{
	collector_map_anonymous_part(r->collector, memory, start, end);
	apply_names(r, process, start, end, REACH_UNNAMED_MEMORY);
}

/* Each time that a runtime's code heap grows, the kernel reports all of it. Only the new parts need their names. */
static void grow_code_heap(struct perf_recording *r, struct jit_process *process, const struct mapping_event *memory,
			   uint64_t end)
{
	uint64_t from = memory->start, at = from;
	for (const struct mapping *old; (old = address_space_next(process->code_heap, at)) && old->start < end;) {
		at = old->end;
		if (old->backing == NO_ID)
			continue;
		if (from < old->start)
			map_with_names(r, process, memory, from, old->start);
		from = at;
	}
	if (from < end)
		map_with_names(r, process, memory, from, end);
	address_space_map(&process->code_heap, (struct mapping){.start = memory->start, .end = end});
}

void jit_map(struct perf_recording *r, const struct mapping_event *mapping)
{
	if (mapping->in_kernel) {
		collector_map(r->collector, mapping);
		return;
	}
	struct jit_process *process = process_of(r->jit, mapping->pid);
	const char *name = path_base_name(mapping->path);
	uint64_t end = add_saturating(mapping->start, mapping->size);
	bool is_dump = mapping->executable && text_starts_with(name, "jit-") && text_ends_with(name, ".dump");
	bool holds_code = mapping->executable && !is_dump && is_anonymous_memory(mapping->kind, mapping->path) &&
			  !text_equal(name, "[vsyscall]");
	process->has_code_memory |= holds_code;
	if (holds_code && !process->looked_for_map)
		look_for_map(r, process);
	if (holds_code && process->lacks_map && !process->looked_for_dump)
		look_for_map_by_address(r, process, mapping->start, end);
	if (holds_code && (process->looked_for_dump || process->names.ranges.count) &&
	    text_equal(mapping->path, "//anon")) {
		grow_code_heap(r, process, mapping, end);
		return;
	}
	if (process->code_heap)
		address_space_map(&process->code_heap,
				  (struct mapping){.start = mapping->start, .end = end, .backing = NO_ID});
	collector_map(r->collector, mapping);
	if (holds_code)
		apply_names(r, process, mapping->start, end, REACH_UNNAMED_MEMORY);
	else if (is_dump && !process->looked_for_dump)
		read_dump(r, process, mapping->path);
}

static void process_deinit(struct jit_process *process)
{
	code_names_deinit(&process->names);
	jitdump_close(&process->dump);
	address_space_release(process->code_heap);
}

static struct jit_process *restart(struct jit *jit, int32_t pid)
{
	struct jit_process *process = process_of(jit, pid);
	process_deinit(process);
	*process = (struct jit_process){.pid = pid, .start_time = jit->now};
	return process;
}

void jit_note_exec(struct perf_recording *r, int32_t pid)
{
	restart(r->jit, pid);
}

void jit_note_fork(struct perf_recording *r, int32_t pid, int32_t parent_pid, bool was_running)
{
	if (was_running) { /* its mappings are about to be listed */
		struct jit_process *process = process_of(r->jit, pid);
		address_space_release(process->code_heap);
		process->code_heap = NULL;
		return;
	}
	bool has_code_memory = process_of(r->jit, parent_pid)->has_code_memory;
	struct jit_process *child = restart(r->jit, pid);
	child->has_code_memory = has_code_memory;
	if (has_code_memory) { /* it keeps its parent's names, except where it has its own */
		look_for_map(r, child);
		child->lacks_map = false; /* by address, it would get its parent's */
		apply_names(r, child, 0, UINT64_MAX, REACH_MEMORY);
	}
}

void jit_set_cycle_rate(struct jit *jit, struct cursor body)
{
	uint64_t shift = cursor_u64(&body), multiplier = cursor_u64(&body), zero = cursor_u64(&body);
	if (body.failed || shift >= 64 || !multiplier)
		return;
	jit->has_cycle_rate = true;
	jit->cycle_shift = shift;
	jit->cycle_multiplier = multiplier;
	jit->cycle_zero = zero;
}

struct jit *jit_create(void)
{
	return xcalloc(1, sizeof(struct jit));
}

void jit_destroy(struct jit *jit)
{
	vec_each (process, &jit->processes)
		process_deinit(process);
	vec_free(&jit->processes);
	vec_free(&jit->due_dumps);
	symfs_maps_deinit(&jit->symfs_maps);
	pair_map_deinit(&jit->process_by_pid);
	free(jit);
}
