/* Decides which files make one trace, and reads each trace in two passes. */
#include "readers/etl/etl.h"

#include <inttypes.h>

#include "profile/merge.h"
#include "readers/etl/bundle.h"
#include "readers/etl/replay.h"

static bool probe(struct cursor head)
{
	return etl_probe(head) || bundle_probe(head);
}

static bool span_of(struct cursor head, struct recording_span *span)
{
	struct etl_header header;
	bool ok = etl_header_parse(head, &header);
	*span = header.span;
	return ok;
}

static void report_losses(const struct etl_trace *trace, const struct prescan *prescan, struct warnings *warnings,
			  struct read_result *result)
{
	uint64_t damaged = 0, flagged = 0;
	vec_each (buffer, &trace->buffers) {
		damaged += buffer->is_damaged;
		flagged += buffer->reports_loss;
	}
	vec_each (damage, &trace->damage)
		warning_add(warnings, "%s; every sound sample is kept", *damage);
	if (damaged && !(damaged == 1 && trace->damage.count))
		warning_add(warnings, "%s: %" PRIu64 " buffer%s damaged; every sound sample is kept", trace->name,
			    damaged, damaged == 1 ? " is" : "s are");
	result->damaged |= damaged || trace->damage.count;
	result->tally.lost = trace->events_lost;
	if (trace->events_lost || trace->buffers_lost)
		warning_add(warnings,
			    "%s: the recorder lost %" PRIu64 " event%s and %" PRIu64
			    " buffer%s; record with more buffers or fewer providers",
			    trace->name, trace->events_lost, plural(trace->events_lost), trace->buffers_lost,
			    plural(trace->buffers_lost));
	else if (flagged || prescan->losses)
		warning_add(warnings,
			    "%s: the recorder lost events, but does not say how many; record with more buffers or "
			    "fewer providers",
			    trace->name);
}

/* Succeeds with no profile if the trace has no samples. */
static bool read_trace(struct source *const *files, size_t count, const struct read_request *request,
		       struct read_result *result, struct error *err)
{
	struct etl_trace trace = {0};
	struct prescan prescan = {0};
	bool ok = true;
	for (size_t i = 0; ok && i < count; i++)
		ok = etl_trace_add_file(&trace, files[i], err);
	ok = ok && prescan_trace(&prescan, &trace, request, err) &&
	     (!prescan.samples || etl_replay(&trace, &prescan, request, result, err));
	report_losses(&trace, &prescan, request->warnings, result);
	prescan_deinit(&prescan);
	etl_trace_deinit(&trace);
	return ok;
}

static bool add_result(struct read_result *total, struct read_result *part, struct warnings *warnings,
		       struct error *err)
{
	total->damaged |= part->damaged;
	tally_add(&total->tally, &part->tally);
	tally_deinit(&part->tally);
	if (!total->profile || !part->profile) {
		total->profile = total->profile ? total->profile : part->profile;
		return true;
	}
	bool ok = profile_merge(total->profile, part->profile, &total->tally.filtered, warnings, err);
	profile_destroy(part->profile);
	return ok;
}

static bool read_each_trace(const source_list *files, const struct read_request *request, struct read_result *result,
			    struct error *err)
{
	AUTO_FREE struct recording_span *spans = xcalloc(files->count, sizeof *spans);
	AUTO_FREE size_t *leaders = xcalloc(files->count, sizeof *leaders);
	for (size_t i = 0; i < files->count; i++)
		span_of(source_head(files->items[i]), &spans[i]);
	recording_spans_group(spans, files->count, leaders);
	bool ok = true;
	for (size_t leader = 0; ok && leader < files->count; leader++) {
		source_list parts = {0};
		for (size_t i = leader; i < files->count; i++)
			if (leaders[i] == leader)
				vec_push(&parts, files->items[i]);
		struct read_result part = {0};
		ok = !parts.count || read_trace(parts.items, parts.count, request, &part, err);
		struct error merge_error;
		if (!add_result(result, &part, request->warnings, &merge_error))
			ok = error_set(err, merge_error.kind, "%s: %s", files->items[leader]->name, merge_error.text);
		vec_free(&parts);
	}
	return ok;
}

static bool etl_read(struct source *input, const struct read_request *request, struct read_result *result,
		     struct error *err)
{
	source_list files = {0};
	struct bundle bundle = {0};
	bool ok, is_bundle = !etl_probe(source_head(input));
	if (is_bundle) {
		ok = bundle_open(&bundle, input, request->warnings, result, err) &&
		     bundle_open_traces(&bundle, &files, request->warnings, result, err);
	} else {
		vec_push(&files, input);
		vec_append(&files, request->companions, request->companion_count);
		ok = true;
	}
	ok = ok && read_each_trace(&files, request, result, err);
	if (ok && !result->profile && result->damaged)
		ok = error_set(err, ERR_NOT_FOUND,
			       "%s: it is damaged or cut short, and what is sound has no CPU samples", input->name);
	if (ok && !result->profile)
		ok = error_set(err, ERR_NOT_FOUND,
			       "%s: this trace has no CPU samples; record them with `wpr -start CPU` and "
			       "`wpr -stop trace.etl`, or with `xperf -on PROC_THREAD+LOADER+PROFILE "
			       "-stackwalk Profile` and `xperf -d trace.etl`",
			       input->name);
	if (ok && is_bundle)
		bundle_attach_pdbs(&bundle, result->profile, request->warnings);
	for (size_t i = 0; is_bundle && i < files.count; i++)
		source_close(files.items[i]);
	vec_free(&files);
	bundle_deinit(&bundle);
	return ok;
}

const struct reader etl_reader = {
	.name = "etl", .reads_recordings = true, .probe = probe, .span_of = span_of, .read = etl_read};
