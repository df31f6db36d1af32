#include "session/report.h"

#include "session/accounts.h"

enum { REPORT_SCHEMA = 1 };

static void add_input(cJSON *inputs, const struct input_outcome *input, const char *why_skipped)
{
	cJSON *item = json_append_object(inputs);
	json_add_text(item, "path", input->path);
	json_add_text(item, "format", input->format);
	json_add_bool(item, "damaged", input->damaged);
	json_add_count(item, "samples_written", input->samples_written);
	json_add_text(item, "skipped", why_skipped);
}

static void add_inputs(cJSON *report, const struct loaded_profile *loaded)
{
	cJSON *inputs = json_add_array(report, "inputs");
	vec_each (input, &loaded->inputs)
		add_input(inputs, input, NULL);
	vec_each (file, &loaded->skipped)
		add_input(inputs, &(struct input_outcome){.path = file->path}, skip_reason_text(file->reason));
}

static void add_counts(cJSON *report, const struct loaded_profile *loaded)
{
	const struct tally *tally = &loaded->tally;
	cJSON *events = json_add_array(report, "events");
	vec_each (event, &tally->events) {
		cJSON *item = json_append_object(events);
		json_add_text(item, "name", event->name);
		json_add_count(item, "samples", event->samples);
		json_add_count(item, "period", event->period);
	}
	cJSON *samples = json_add_object(report, "samples");
	json_add_count(samples, "read", tally->read);
	json_add_count(samples, "written", accounts_samples_written(loaded));
	cJSON *dropped = json_add_object(samples, "dropped");
	json_add_count(dropped, "idle", tally->idle);
	json_add_count(dropped, "filtered", tally->filtered);
	json_add_count(dropped, "trimmed", tally->trimmed);
	for (enum sample_fate fate = FATE_WRITTEN + 1; fate < FATE_COUNT; fate++)
		json_add_count(dropped, fate_names[fate].key, loaded->samples_by_fate[fate]);
	json_add_count(samples, "lost", tally->lost);
	json_add_count(samples, "without_stack", tally->without_stack);
	json_add_count(samples, "at_depth_limit", tally->cut_by_recorder + tally->too_deep);
	cJSON *callers = json_add_object(report, "callers");
	json_add_count(callers, "recovered", tally->callers.recovered);
	json_add_count(callers, "function_only", tally->callers.function_only);
	json_add_count(callers, "not_recovered", tally->callers.not_recovered);
	cJSON *unwinding = json_add_object(report, "unwinding");
	json_add_count(unwinding, "complete", tally->unwound[UNWIND_COMPLETE]);
	json_add_count(unwinding, "dump_ended", tally->unwound[UNWIND_DUMP_ENDED]);
	json_add_count(unwinding, "stuck", tally->unwound[UNWIND_STUCK]);
	cJSON *trimming = json_add_object(report, "trimming");
	json_add_count(trimming, "stacks_dropped", loaded->trimming.stacks_dropped);
	json_add_count(trimming, "samples_cut", loaded->trimming.samples_cut);
	json_add_count(trimming, "frames_cut", loaded->trimming.frames_cut);
}

static void add_optional_text(cJSON *object, const char *key, const struct profile *profile, string_id text)
{
	json_add_text(object, key, text ? profile_text(profile, text) : NULL);
}

static void add_symbols(cJSON *report, const struct loaded_profile *loaded)
{
	const struct statistics *statistics = &loaded->statistics;
	cJSON *symbolized = json_add_object(report, "symbolized");
	json_add_number(symbolized, "function", statistics_share(statistics, statistics->with_function));
	json_add_number(symbolized, "line", statistics_share(statistics, statistics->with_line));
	json_add_number(symbolized, "start_line", statistics_share(statistics, statistics->with_start_line));
	cJSON *modules = json_add_array(report, "modules");
	vec_each (row, &statistics->modules) {
		static const struct module none = {0};
		const struct module *module = row->module ? row->module : &none;
		cJSON *item = json_append_object(modules);
		json_add_text(item, "path", row->path);
		add_optional_text(item, "build_id", loaded->profile, module->build_id);
		json_add_count(item, "leaf_samples", row->leaf_samples);
		json_add_text(item, "symbols", module->outcome.symbols);
		add_optional_text(item, "symbol_file", loaded->profile, module->outcome.symbol_file);
		add_optional_text(item, "problem", loaded->profile, module->outcome.problem);
		json_add_text(item, "match", module_match_name(module->outcome.match));
	}
}

static void add_fit(cJSON *report, const struct fit *fit)
{
	cJSON *object = json_add_object(report, "fit");
	json_add_number(object, "read", fit->read);
	json_add_number(object, "written", fit->written);
	cJSON *lost = json_add_array(object, "lost");
	vec_each (call, &fit->lost) {
		cJSON *item = json_append_object(lost);
		json_add_text(item, "caller", call->caller);
		json_add_text(item, "callee", call->callee);
		json_add_number(item, "offset", call->offset);
		json_add_number(item, "share", call->share);
		json_add_text(item, "reason", loss_reason_name(call->reason));
	}
}

bool report_write(const struct session *session, const struct loaded_profile *loaded, const struct error *failure,
		  struct error *err)
{
	cJSON *report = json_create_object();
	json_add_count(report, "schema", REPORT_SCHEMA);
	add_inputs(report, loaded);
	add_counts(report, loaded);
	add_symbols(report, loaded);
	if (loaded->fit.is_measured)
		add_fit(report, &loaded->fit);
	return report_finish(report, session, failure, err);
}

bool report_finish(cJSON *report, const struct session *session, const struct error *failure, struct error *err)
{
	cJSON *warnings = json_add_array(report, "warnings");
	for (size_t i = 0; i < session->warnings.counts.count; i++) {
		AUTO_FREE char *text = warning_text(&session->warnings, i);
		json_append_text(warnings, text);
	}
	json_add_text(report, "error", failure ? failure->text : NULL);
	AUTO_FREE char *json = require_memory(cJSON_Print(report));
	AUTO_FREE char *text = text_format("%s\n", json);
	cJSON_Delete(report);
	return output_write_file(session->settings->report, text, strlen(text), err);
}
