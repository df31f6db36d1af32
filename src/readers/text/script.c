/*
 * Reads the text of `perf script` as a recording. The collector selects, labels and adds up its samples as it does any
 * others. It is given each frame's number for an address, and the frames take their places once it has finished.
 */
#include "collect/collector.h"
#include "profile/columns.h"
#include "profile/event_name.h"
#include "profile/labels.h"
#include "readers/text/script_samples.h"
#include "readers/text/script_survey.h"
#include "readers/text/text.h"

enum { MAX_EVENTS = 8192 };

struct script_file {
	struct script_text text;
	const struct read_request *request;
	struct collector *collector;
	struct pair_map event_by_name;
	struct pair_map name_by_pid; /* the last name of each main thread, from a first pass */
	raw_frame_vec frames;
	bool lacks_periods, lacks_process_names;
};

static bool reads_as_script(struct cursor head, bool has_only_comm)
{
	enum { MOST_STRAY_LINES = 4 };
	struct script_text text = {.lines = lines_of_head(head), .has_only_comm = has_only_comm};
	text_frames_init(&text.frames);
	script_read_samples(&text, NULL, NULL);
	bool is_script = text.samples && (text.has_names || text.fields & FIELD_TIME) &&
			 text.lines.skipped <= MAX(text.samples, MOST_STRAY_LINES) &&
			 text.lines.skipped * 3 < text.lines.number;
	lines_deinit(&text.lines);
	text_frames_deinit(&text.frames);
	return is_script;
}

static bool script_probe(struct cursor head)
{
	/* What --header prints can be longer than the head. */
	bool has_header =
		cursor_find(cursor_over(head.data, MIN(head.size, 64)), "# captured on").size &&
		cursor_starts_with(cursor_at(head, text_byte_order_mark_size(head.data, head.size)), "# ===", 5);
	return has_header || reads_as_script(head, false) || reads_as_script(head, true);
}

static void read_samples(struct script_file *file, struct source *input, script_sample_handler *handle,
			 struct error *err)
{
	file->text.lines = lines_of_source(input, file->request, err);
	file->text.has_only_comm = script_has_only_comm(&file->text.lines);
	script_read_samples(&file->text, handle, file);
}

static const char *string_of(const struct script_file *file, uint32_t id)
{
	return interned_text(&file->text.frames.strings, id);
}

static void note_main_thread(void *context, const struct script_sample *sample)
{
	struct script_file *file = context;
	if (sample->header.fields & FIELD_PID && sample->header.pid == sample->header.tid)
		pair_map_put(&file->name_by_pid, 0, (uint32_t)sample->header.pid, sample->comm);
}

static bool needs_process_names(const struct selection *selection)
{
	return selection->processes.count || selection->labels & LABEL_BIT(LABEL_PROCESS) ||
	       selection->tallies_processes || selection->tallies_threads;
}

/* A process has its main thread's name, which the text may give only after the samples of other threads. */
static bool find_process_names(struct script_file *file, struct source *input, struct error *err)
{
	if (!input->seekable && !source_make_seekable(input, err))
		return false;
	read_samples(file, input, note_main_thread, err);
	lines_deinit(&file->text.lines);
	file->text.samples = file->text.lost = 0;
	return !file->text.lines.failed;
}

static void name_tasks(struct script_file *file, const struct script_sample *sample)
{
	const struct script_header *header = &sample->header;
	bool is_main = header->fields & FIELD_PID && header->pid == header->tid;
	uint32_t name = is_main ? sample->comm : pair_map_get(&file->name_by_pid, 0, (uint32_t)header->pid);
	file->lacks_process_names |= name == NO_ID;
	collector_name_process(file->collector, header->pid, string_of(file, name == NO_ID ? sample->comm : name));
	collector_name_thread(file->collector, header->tid, string_of(file, sample->comm));
}

/* perf leaves out a tracepoint's period, which is 1. */
static bool is_tracepoint(const char *event)
{
	AUTO_FREE char *bare = event_name_without_modifiers(event);
	return strchr(bare, ':') && !strchr(bare, '/');
}

static uint32_t event_of(struct script_file *file, const struct script_sample *sample)
{
	uint32_t event = pair_map_get(&file->event_by_name, 0, sample->event);
	if (event != NO_ID)
		return event;
	const char *name = sample->event ? string_of(file, sample->event) : "events";
	event = collector_add_event(file->collector, name, event_name_is_clock(name) ? EVENT_CLOCK : EVENT_OTHER);
	pair_map_put(&file->event_by_name, 0, sample->event, event);
	file->lacks_periods |= !(sample->header.fields & FIELD_PERIOD) && !is_tracepoint(name);
	if (event == MAX_EVENTS)
		lines_fail(&file->text.lines, "more events than the limit of %d", MAX_EVENTS);
	return event;
}

static void collect_sample(void *context, const struct script_sample *sample)
{
	struct script_file *file = context;
	const struct script_header *header = &sample->header;
	name_tasks(file, sample);
	file->frames.count = 0;
	vec_each (frame, &sample->stack)
		vec_push(&file->frames, (struct raw_frame){*frame, SPACE_GUEST_USER});
	struct sample_event event = {.event = event_of(file, sample),
				     .pid = header->pid,
				     .tid = header->tid,
				     .cpu = header->cpu,
				     .idle = header->tid == 0,
				     .time = header->time,
				     .period = header->fields & FIELD_PERIOD ? header->period : 1,
				     .frames = file->frames.items,
				     .depth = file->frames.count,
				     .lacks_stack = header->frame && file->frames.count == 1};
	collector_add_sample(file->collector, &event);
}

/* An option that selects by a missing field fails; one that only shows it warns. */
static bool check_fields(const struct script_file *file, const char *name, struct error *err)
{
	const struct selection *s = file->request->selection;
	bool lists = s->tallies_processes || s->tallies_threads;
	const struct {
		const char *name, *option;
		unsigned field;
		bool selects, shows;
	} needs[] = {
		{"pid", "--pid", FIELD_PID, s->pids.count, lists || s->labels & LABEL_BIT(LABEL_PID)},
		{"tid", "--tid", FIELD_TID, s->tids.count, s->tallies_threads || s->labels & LABEL_BIT(LABEL_TID)},
		{"tid", "--no-idle", FIELD_TID, s->idle == IDLE_DROP, false},
		{"comm", "--process", FIELD_COMM, s->processes.count,
		 lists || s->labels & (LABEL_BIT(LABEL_PROCESS) | LABEL_BIT(LABEL_THREAD))},
		{"cpu", NULL, FIELD_CPU, false, s->labels & LABEL_BIT(LABEL_CPU)},
		{"time", "--time", FIELD_TIME, s->has_time_start || s->has_time_end, false},
		{"event", "--event", FIELD_EVENT, s->event, false},
	};
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if (file->text.fields & needs[i].field)
			continue;
		const char *hint = needs[i].field == FIELD_PID && file->text.fields & FIELD_TID
					   ? ", and its one id is taken for the thread's"
					   : "";
		if (needs[i].selects)
			return error_set(err, ERR_NOT_FOUND,
					 "%s: %s: this text has no %s field%s; `perf script -F +%s` prints it", name,
					 needs[i].option, needs[i].name, hint, needs[i].name);
		if (needs[i].shows)
			warning_add(file->request->warnings,
				    "%s: this text has no %s field to show%s; `perf script -F +%s` prints it", name,
				    needs[i].name, hint, needs[i].name);
	}
	if (needs_process_names(s) && file->lacks_process_names && file->text.fields & FIELD_COMM)
		warning_add(file->request->warnings, "%s: a thread's name stands for its process's, as %s", name,
			    file->text.fields & FIELD_PID ? "some main threads have no samples"
							  : "the text has no pid field");
	return true;
}

/* Leaves out what the collector made of the stand-ins for a missing period or event. */
static void drop_unknown_values(const struct script_file *file, struct profile *profile)
{
	if (file->lacks_periods) {
		u32_vec origins = {0};
		VEC(struct value_type) columns = {0};
		for (uint32_t i = 0; i < profile->columns.count; i += 2) {
			vec_push(&origins, i);
			vec_push(&columns, profile->columns.items[i]);
		}
		profile_set_columns(profile, columns.items, origins.items, columns.count);
		profile->default_column = profile->columns.items[0].type;
		profile->period = 0;
		vec_free(&origins);
		vec_free(&columns);
	}
	bool is_cpu_time = event_name_is_cpu_time(profile_text(profile, profile->period_type.type));
	if (!(file->text.fields & FIELD_EVENT) || (file->lacks_periods && is_cpu_time)) {
		profile->period_type = (struct value_type){0};
		profile->period = 0;
	}
}

static bool finish(struct script_file *file, const struct source *input, struct read_result *result, struct error *err)
{
	result->is_foreign = !file->text.has_names;
	if (result->is_foreign)
		return error_set(err, ERR_UNSUPPORTED,
				 "%s: this looks like `perf script` text, but %s; print it with `perf script -F "
				 "+ip,+sym,+dso`, or give the perf.data",
				 input->name,
				 file->text.samples ? "it names no function or module" : "it has no samples");
	lines_report_losses(&file->text.lines, "`perf script` text", result);
	result->tally.lost = file->text.lost;
	if (!check_fields(file, input->name, err))
		return false;
	result->profile = collector_finish(file->collector, err);
	if (!result->profile)
		return error_prefix(err, "%s", input->name);
	text_frames_describe(&file->text.frames, result->profile);
	drop_unknown_values(file, result->profile);
	return true;
}

static bool script_read(struct source *input, const struct read_request *request, struct read_result *result,
			struct error *err)
{
	struct recording_facts facts = {0};
	struct script_file file = {.request = request};
	file.collector = collector_create((struct collector_setup){.selection = request->selection,
								   .facts = &facts,
								   .tally = &result->tally,
								   .jobs = request->jobs,
								   .keep_idle = true});
	text_frames_init(&file.text.frames);
	bool ok = !needs_process_names(request->selection) || find_process_names(&file, input, err);
	if (ok)
		read_samples(&file, input, collect_sample, err);
	collector_tally_events(file.collector);
	ok = ok && !file.text.lines.failed && finish(&file, input, result, err);
	collector_destroy(file.collector);
	lines_deinit(&file.text.lines);
	text_frames_deinit(&file.text.frames);
	pair_map_deinit(&file.event_by_name);
	pair_map_deinit(&file.name_by_pid);
	vec_free(&file.frames);
	return ok;
}

const struct reader perf_script_reader = {.name = "perf-script",
					  .text_name = "`perf script` text",
					  .reads_recordings = true,
					  .probe = script_probe,
					  .read = script_read};
