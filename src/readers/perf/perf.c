/*
 * Drives the reading. Three batches of records are under way: one thread reads and orders the next, the caller's
 * applies the current one, and the collector's workers add up the samples of the last.
 */
#include "readers/perf/perf.h"

#include <inttypes.h>

#include "base/compression.h"
#include "base/os/parallel.h"
#include "readers/perf/features.h"
#include "readers/perf/header.h"
#include "readers/perf/jit.h"
#include "readers/perf/open_runs.h"
#include "readers/perf/order.h"
#include "readers/perf/samples.h"
#include "readers/perf/tasks.h"

struct perf_reader {
	struct perf_recording recording;
	struct record_order order;
	struct sample_reader samples;
	open_run_vec open_runs;
	VEC(struct source *) data_files;
	size_t declared_events;

	struct record_batch batches[3], *filling;
	bool filled;
	struct error *err;
};

static bool perf_probe(struct cursor head)
{
	return cursor_starts_with(head, "PERFILE2", 8) || cursor_starts_with(head, "2ELIFREP", 8);
}

char *perf_folder_entry(const char *folder)
{
	for (size_t i = 0; i < ARRAY_SIZE(compression_suffixes); i++) {
		AUTO_FREE char *name = text_format("data%s", compression_suffixes[i]);
		AUTO_FREE char *path = path_join(folder, name);
		struct error err = {0};
		struct source *source = file_status_of(path).kind == FILE_REGULAR ? source_peek(path, &err) : NULL;
		/* Opening one that cannot be read will say why. */
		bool is_recording = source ? perf_probe(source_head(source)) : err.kind == ERR_IO;
		source_close(source);
		if (is_recording)
			return xstrdup(path);
	}
	return NULL;
}

bool perf_part_number(const char *path, uint64_t *number)
{
	AUTO_FREE char *name = compression_plain_path(path_base_name(path));
	return text_starts_with(name, "data.") && text_to_u64(name + strlen("data."), number);
}

static void add_input(struct perf_reader *reader, struct source *source, uint64_t offset, uint64_t end)
{
	struct record_stream stream = {
		.source = source,
		.big_endian = reader->recording.big_endian,
		.is_pipe = reader->recording.is_pipe,
		.jobs = reader->recording.is_directory
				? 1
				: reader->recording.request->jobs, /* parts are read side by side */
		.offset = offset,
		.end = end,
	};
	vec_push(&reader->order.inputs, (struct scanned_input){.stream = stream});
}

static bool open_data_files(struct perf_reader *reader, struct error *err)
{
	struct perf_recording *r = &reader->recording;
	string_list names = {0};
	AUTO_FREE char *folder = r->source->path ? path_directory(r->source->path) : NULL;
	bool ok = !folder || directory_list(folder, &names, err);
	uint64_t highest = 0;
	struct intern_table numbers = {0};
	vec_each (name, &names) {
		uint64_t number;
		AUTO_FREE char *path = path_join(folder, *name);
		if (!ok || !perf_part_number(path, &number) || file_status_of(path).kind != FILE_REGULAR ||
		    intern(&numbers, &number, sizeof number) < reader->data_files.count) /* a compressed copy */
			continue;
		struct source *source = source_open(path, err);
		ok = source;
		if (ok) {
			source_release_descriptor(source);
			vec_push(&reader->data_files, source);
			add_input(reader, source, 0, UINT64_MAX);
			highest = MAX(highest, number);
		}
	}
	if (ok && reader->data_files.count && highest >= reader->data_files.count)
		recording_note_damage(r, "some of its files data.0 to data.%" PRIu64 " are missing", highest);
	string_list_deinit(&names);
	intern_table_deinit(&numbers);
	return ok;
}

/* As late as can be, since in a pipe an event's name follows its attr. */
static void declare_events(struct perf_reader *reader)
{
	const struct attrs *attrs = &reader->recording.attrs;
	if (reader->declared_events < attrs->list.count)
		features_name_events(&reader->recording);
	for (; reader->declared_events < attrs->list.count; reader->declared_events++) {
		const struct attr *attr = &attrs->list.items[reader->declared_events];
		bool by_number =
			reader->recording.request->selection->columns_as_recorded && !attrs_recorded_name(attrs, attr);
		AUTO_FREE char *name =
			by_number ? text_format("event_%zu", reader->declared_events) : attrs_event_name(attrs, attr);
		collector_add_event(reader->recording.collector, name, attr_event_kind(attr));
	}
}

static void apply_record(struct perf_reader *reader, const struct timed_record *timed)
{
	struct perf_record record = {timed->type, timed->misc, cursor_over(timed->run.bytes, timed->run.size)};
	record.body.big_endian = reader->recording.big_endian;
	jit_advance(&reader->recording, timed->time);
	if (record.type == RECORD_SAMPLE)
		sample_reader_take_sample(&reader->samples, timed->attr, &record);
	else if (record.type == RECORD_CALLCHAIN_DEFERRED)
		sample_reader_take_deferred_chain(&reader->samples, timed->attr, record);
	else
		task_record_apply(&reader->recording, record);
}

static void apply_records(struct perf_reader *reader, const struct record_batch *batch)
{
	enum { RECORDS_AHEAD = 8, CACHE_LINE = 64, BYTES_AHEAD = 4 * CACHE_LINE };
	const struct timed_record *begun = batch->records.items;
	vec_each (timed, &batch->records) {
		if (timed->type == RECORD_SAMPLE)
			declare_events(reader);
		if (timed->run.count)
			continue;
		open_runs_advance(&reader->open_runs, &reader->samples, begun, (size_t)(timed - begun),
				  (struct heap_key){timed->time, timed->number});
		begun = timed + 1;
		/* Another core read them, some megabytes ago. */
		const struct sample_run *ahead = &timed[MIN(vec_last(&batch->records) - timed, RECORDS_AHEAD)].run;
		for (size_t at = 0; at < MIN(ahead->size, BYTES_AHEAD); at += CACHE_LINE)
			__builtin_prefetch(ahead->bytes + at);
		apply_record(reader, timed);
	}
	size_t count = begun ? batch->records.count - (size_t)(begun - batch->records.items) : 0;
	open_runs_advance(&reader->open_runs, &reader->samples, begun, count,
			  (struct heap_key){batch->released_time, UINT64_MAX});
	collector_flush(reader->recording.collector);
}

static void fill_batch(void *context)
{
	struct perf_reader *reader = context;
	reader->filled = record_order_next(&reader->order, reader->filling, reader->err);
}

static void report_progress(const struct perf_reader *reader)
{
	const struct read_request *request = reader->recording.request;
	uint64_t done = 0, total = 0;
	vec_each (input, &reader->order.inputs) {
		done += input->stream.offset;
		total += input->stream.source->size;
	}
	if (request->progress)
		request->progress(request->progress_context, done, total);
}

static bool read_records(struct perf_reader *reader, struct error *err)
{
	struct record_batch *ready = &reader->batches[0], *applied = &reader->batches[1];
	reader->filling = &reader->batches[2];
	reader->filled = true;
	reader->err = err;
	while (reader->filled && !ready->is_last) {
		if (ready->has_header_record)
			header_record_apply(&reader->recording, ready->header_record);
		reader->order.cpu_count = reader->recording.cpu_count;
		if (reader->recording.attrs.has_bpf_output)
			collector_expect_untimed_samples(reader->recording.collector);
		struct background filler;
		/* Less than a chunk is applied before another thread would have started. */
		unsigned jobs = !ready->spent.count ? 1 : reader->recording.request->jobs;
		background_start(&filler, jobs, fill_batch, reader);
		apply_records(reader, ready);
		background_wait(&filler);
		report_progress(reader);
		struct record_batch *filled = reader->filling;
		reader->filling = applied;
		applied = ready;
		ready = filled;
	}
	if (reader->filled)
		apply_records(reader, ready);
	collector_drain(reader->recording.collector);
	record_order_free_spare(&reader->order);
	vec_free(&reader->open_runs);
	for (size_t i = 0; i < ARRAY_SIZE(reader->batches); i++)
		record_batch_deinit(&reader->batches[i]);
	return reader->filled;
}

static void report_damage(struct perf_reader *reader, struct read_result *result)
{
	struct perf_recording *r = &reader->recording;
	struct warnings *warnings = r->request->warnings;
	const char *name = r->source->name;
	vec_each (input, &reader->order.inputs) {
		const struct source *source = input->stream.source;
		const char *damage = source->damage ? source->damage : input->stream.damage;
		if (damage && source == r->source)
			recording_note_damage(r, "%s", damage);
		else if (damage)
			recording_note_damage(r, "%s: %s", path_base_name(source->name), damage);
	}
	if (r->damage)
		warning_add(warnings, "%s: %s; every whole sample up to there is kept", name, r->damage);
	if (r->bad_records)
		warning_add(warnings, "%s: skipped %" PRIu64 " damaged record%s; record again to be sure of the totals",
			    name, r->bad_records, plural(r->bad_records));
	if (reader->order.late_records)
		warning_add(
			warnings,
			"%s: %" PRIu64
			" record%s about processes came too far out of order, so a few samples may lack their module",
			name, reader->order.late_records, plural(reader->order.late_records));
	/* The two overlap: since perf 6.1, the same losses are reported in both ways. */
	result->tally.lost = MAX(r->lost_records, r->lost_samples);
	if (result->tally.lost)
		warning_add(warnings,
			    "%s: the recorder lost %" PRIu64 " sample%s; record with a larger -m or a lower -F", name,
			    result->tally.lost, plural(result->tally.lost));
	result->damaged = r->damage || r->bad_records;
}

static void report_untimed(const struct perf_recording *r, const struct tally *tally)
{
	const struct selection *selection = r->request->selection;
	if (tally->untimed && (selection->has_time_start || selection->has_time_end))
		warning_add(r->request->warnings,
			    "%s: --time leaves out %" PRIu64
			    " off-CPU sample%s that perf summed over the whole recording",
			    r->source->name, tally->untimed, plural(tally->untimed));
}

static bool explain_no_samples(const struct perf_reader *reader, struct error *err)
{
	const struct perf_recording *r = &reader->recording;
	const char *advice = "record a busier or longer run, as with `perf record -g -F 4000 COMMAND`";
	if (r->is_stat)
		advice = "it holds the counts of `perf stat record`; use `perf record -g` instead";
	else if (r->is_directory && !reader->data_files.count)
		advice = "it is the header of a recording made with --threads; give the folder that also holds data.0";
	else if (r->damage || r->bad_records)
		advice = "it is cut short or damaged before the first one; record again";
	return error_set(err, ERR_NOT_FOUND, "%s: this perf.data file has no samples: %s", r->source->name, advice);
}

static const char *find_recorded_name(void *symbols, const char *path, const struct module *module, uint64_t offset)
{
	return recorded_symbols_find(symbols, path, module, offset);
}

static bool perf_read(struct source *input, const struct read_request *request, struct read_result *result,
		      struct error *err)
{
	struct perf_reader reader = {.recording = {.source = input, .request = request, .jit = jit_create()}};
	struct perf_recording *r = &reader.recording;
	r->collector = collector_create((struct collector_setup){request->selection, request->unwinder, &r->facts,
								 &result->tally, request->jobs, .keep_idle = true});
	r->facts.end_wall_nanos = input->modified_nanos;
	reader.order.attrs = &r->attrs;
	reader.order.jobs = request->jobs;
	reader.samples.recording = r;
	reader.samples.stacks = &result->tally.stacks;
	collector_name_process(r->collector, 0, "swapper");
	collector_name_thread(r->collector, 0, "swapper");

	bool ok = recording_read_header(r, err);
	if (ok)
		add_input(&reader, input, r->data_offset, r->data_end);
	ok = ok && (!r->is_directory || open_data_files(&reader, err)) && read_records(&reader, err);
	sample_reader_finish(&reader.samples);
	declare_events(&reader);
	collector_tally_events(r->collector);
	report_damage(&reader, result);
	report_untimed(r, &result->tally);
	if (ok && !result->tally.read)
		ok = explain_no_samples(&reader, err);
	if (ok && r->symbols.files.count)
		collector_name_locations(r->collector,
					 &(struct location_namer){find_recorded_name, &r->symbols, request->demangle});
	if (ok) {
		result->profile = collector_finish(r->collector, err);
		ok = result->profile || error_prefix(err, "%s", input->name);
	}

	record_order_deinit(&reader.order);
	vec_each (source, &reader.data_files)
		source_close(*source);
	vec_free(&reader.data_files);
	collector_destroy(r->collector);
	jit_destroy(r->jit);
	recorded_symbols_deinit(&r->symbols);
	attrs_deinit(&r->attrs);
	vec_free(&r->command_line);
	arena_deinit(&r->strings);
	free(r->damage);
	return ok;
}

const struct reader perf_reader = {.name = "perf", .reads_recordings = true, .probe = perf_probe, .read = perf_read};
