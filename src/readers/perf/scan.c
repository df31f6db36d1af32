#include "readers/perf/scan.h"

static bool is_queued(uint32_t type)
{
	return type == RECORD_SAMPLE || type == RECORD_MMAP || type == RECORD_MMAP2 || type == RECORD_COMM ||
	       type == RECORD_FORK || type == RECORD_LOST || type == RECORD_LOST_SAMPLES || type == RECORD_KSYMBOL ||
	       type == RECORD_CGROUP || type == RECORD_CALLCHAIN_DEFERRED;
}

static void list_record(struct scan *scan, const struct attrs *attrs, const struct perf_record *record,
			struct record_chunk *chunk)
{
	uint32_t attr = attrs_find_for_record(attrs, record);
	uint64_t time =
		attr == NO_ID || attrs->some_lack_times ? 0 : attr_record_time(&attrs->list.items[attr], record);
	scan->latest_time = MAX(scan->latest_time, time);
	chunk->latest_time = MAX(chunk->latest_time, time);
	vec_push(&scan->records, (struct timed_record){time, record->body.data, attr, (uint16_t)record->type,
						       record->misc, (uint16_t)record->body.size});
}

void scan_chunk(struct scanned_input *input, const struct attrs *attrs)
{
	struct scan *scan = &input->scan;
	scan->records.count = 0;
	scan->has_header_record = false;
	input->stream.lacks_times = attrs->some_lack_times;
	while (!input->stream.retired.count && !scan->has_header_record) {
		struct perf_record record;
		struct record_chunk *chunk;
		scan->last_step = record_stream_next(&input->stream, &record, &chunk, &input->error);
		if (scan->last_step != STREAM_RECORD)
			return;
		if (is_queued(record.type)) {
			list_record(scan, attrs, &record, chunk);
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
