#include "readers/perf/scan.h"

static bool is_queued(uint32_t type)
{
	return type == RECORD_SAMPLE || type == RECORD_MMAP || type == RECORD_MMAP2 || type == RECORD_COMM ||
	       type == RECORD_FORK || type == RECORD_LOST || type == RECORD_LOST_SAMPLES || type == RECORD_KSYMBOL ||
	       type == RECORD_CGROUP || type == RECORD_CALLCHAIN_DEFERRED;
}

/* False if the samples after it pass the stream's limit. */
static bool list_record(struct scanned_input *input, const struct attrs *attrs, const struct perf_record *record,
			struct record_chunk *chunk)
{
	uint32_t index = attrs_find_for_record(attrs, record);
	const struct attr *attr = index == NO_ID || attrs->some_lack_times ? NULL : &attrs->list.items[index];
	struct timed_record timed = {.time = attr ? attr_record_time(attr, record) : 0,
				     .attr = index,
				     .type = (uint16_t)record->type,
				     .misc = record->misc};
	if (record->type == RECORD_SAMPLE && attr && attr->run_layout)
		timed.run = run_find(attr->run_layout, record_stream_from(&input->stream, record, chunk));
	if (!timed.run.count)
		timed.run =
			(struct sample_run){record->body.data, (uint32_t)record->body.size, .last_time = timed.time};
	input->scan.latest_time = MAX(input->scan.latest_time, timed.run.last_time);
	chunk->latest_time = MAX(chunk->latest_time, timed.run.last_time);
	vec_push(&input->scan.records, timed);
	return timed.run.count <= 1 || record_stream_skip_to(&input->stream, chunk, timed.run.bytes + timed.run.size,
							     timed.run.count - 1, &input->error);
}

void scan_chunk(struct scanned_input *input, const struct attrs *attrs)
{
	struct scan *scan = &input->scan;
	scan->records.count = 0;
	scan->has_header_record = false;
	input->stream.lacks_times = attrs->some_lack_times;
	scan->last_step = STREAM_RECORD;
	while (scan->last_step == STREAM_RECORD && !input->stream.retired.count && !scan->has_header_record) {
		struct perf_record record;
		struct record_chunk *chunk;
		scan->last_step = record_stream_next(&input->stream, &record, &chunk, &input->error);
		if (scan->last_step != STREAM_RECORD)
			break;
		if (is_queued(record.type)) {
			if (!list_record(input, attrs, &record, chunk))
				scan->last_step = STREAM_FAILED;
		} else if (record.type == RECORD_FINISHED_ROUND) {
			input->safe_time = input->latest_at_round;
			input->latest_at_round = scan->latest_time;
			input->has_rounds = true;
		} else if (record_is_header(record.type)) {
			scan->has_header_record = true;
			scan->header_record = record;
		}
	}
}
