/* A CPU profile is machine words: a header, records of {count, depth, addresses}, an end mark, and then text. */
#include "base/os/thread.h"
#include "profile/columns.h"
#include "profile/samples.h"
#include "readers/foreign.h"
#include "readers/gperftools/gperftools.h"
#include "readers/gperftools/libraries.h"

enum { MAX_HANDLER_FRAMES = 2, MAX_PERIOD_MICROS = 1000000000 };

struct cpu_record {
	uint64_t count;
	struct cursor addresses;
};

struct cpu_file {
	struct cursor rest;
	unsigned word_size;
	uint64_t period_micros;
	VEC(struct cpu_record) records;
	struct libraries libraries;
	uint64_t handler_frames[MAX_HANDLER_FRAMES];
	size_t handler_frame_count;
};

/* The header is 0, 3, 0, the period, 0. */
static bool read_header(struct cursor bytes, struct cpu_file *file)
{
	for (unsigned variant = 0; variant < 4; variant++) {
		uint64_t words[5];
		file->rest = bytes;
		file->rest.big_endian = variant & 2;
		file->word_size = variant & 1 ? 4 : 8;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = cursor_word(&file->rest, file->word_size);
		file->period_micros = words[3];
		if (!file->rest.failed && !words[0] && words[1] == 3 && !words[2] && words[3] &&
		    words[3] <= MAX_PERIOD_MICROS && !words[4])
			return true;
	}
	return false;
}

static bool cpu_probe(struct cursor head)
{
	return read_header(head, &(struct cpu_file){0});
}

/* False if the end mark, a record of 0 samples at address 0, is missing. */
static bool read_records(struct cpu_file *file)
{
	for (;;) {
		struct cpu_record record = {.count = cursor_word(&file->rest, file->word_size)};
		record.addresses =
			cursor_split_array(&file->rest, cursor_word(&file->rest, file->word_size), file->word_size);
		if (file->rest.failed || !record.count)
			return record.addresses.size == file->word_size &&
			       !cursor_word(&record.addresses, file->word_size);
		vec_push(&file->records, record);
	}
}

static uint64_t address_at(const struct cpu_file *file, const struct cpu_record *record, size_t depth)
{
	struct cursor c = cursor_at(record->addresses, depth * file->word_size);
	return cursor_word(&c, file->word_size);
}

/* The C library's return from a signal is a function's aligned start, which a real return address seldom is. */
static bool could_be_handler(const struct cpu_file *file, uint64_t address)
{
	const char *name = path_base_name(libraries_path_at(&file->libraries, address));
	bool in_c_library = text_starts_with(name, "libc.") || text_starts_with(name, "libc-") ||
			    text_starts_with(name, "libpthread");
	return (in_c_library && address % 16 == 0) || text_equal(name, "[vdso]") ||
	       (text_starts_with(name, "lib") && strstr(name, "profiler."));
}

/*
 * Some unwinders leave the profiler's signal handler just below the leaf of nearly every stack. Sharing a caller is no
 * proof by itself: a program with one hot loop does too.
 */
static void find_handler_frames(struct cpu_file *file)
{
	for (size_t depth = 1; depth <= MAX_HANDLER_FRAMES; depth++) {
		uint64_t candidate = 0;
		size_t lead = 0, matches = 0;
		vec_each (record, &file->records) { /* a majority vote */
			uint64_t address = address_at(file, record, depth);
			candidate = lead ? candidate : address;
			lead = address == candidate ? lead + 1 : lead - 1;
		}
		vec_each (record, &file->records)
			matches += address_at(file, record, depth) == candidate;
		if (matches < file->records.count - file->records.count / 32 || !could_be_handler(file, candidate))
			return;
		file->handler_frames[file->handler_frame_count++] = candidate;
	}
}

static void add_record(const struct cpu_file *file, const struct cpu_record *record, u32_vec *frames)
{
	struct profile *profile = file->libraries.profile;
	size_t depth = record->addresses.size / file->word_size, next = 1;
	uint64_t leaf = address_at(file, record, 0);
	while (next <= file->handler_frame_count && address_at(file, record, next) == file->handler_frames[next - 1])
		next++;
	next += address_at(file, record, next) == leaf; /* the unwinder may find the interrupted instruction again */
	frames->count = 0;
	vec_push(frames, libraries_locate(&file->libraries, leaf));
	for (; next < depth; next++) {
		uint64_t address = address_at(file, record, next);
		vec_push(frames, libraries_locate(&file->libraries, address - (address != 0)));
	}
	int64_t values[2] = {(int64_t)record->count};
	profile->overflowed |= __builtin_mul_overflow(record->count, profile->period, &values[1]);
	struct sample sample = {.frames = frames->items, .depth = (uint32_t)frames->count, .count = record->count};
	profile_add_sample(profile, &sample, values);
}

static struct profile *build_profile(struct cpu_file *file, char *library_list)
{
	struct profile *profile = profile_create();
	profile_add_column(profile, "samples", "count");
	profile->period_type = profile_add_column(profile, "cpu", "nanoseconds");
	profile->period = (int64_t)file->period_micros * 1000;
	libraries_parse(&file->libraries, profile, library_list);
	find_handler_frames(file);
	u32_vec frames = {0};
	vec_each (record, &file->records)
		add_record(file, record, &frames);
	vec_free(&frames);
	libraries_deinit(&file->libraries);
	return profile;
}

static bool cpu_read(struct source *input, const struct read_request *request, struct read_result *result,
		     struct error *err)
{
	byte_vec bytes = {0};
	struct cpu_file file = {0};
	bool ok = profile_input_read(input, &bytes, err) &&
		  (read_header(cursor_over(bytes.items, bytes.count), &file) ||
		   error_set(err, ERR_CORRUPT, "%s: it changed while it was being read", input->name));
	if (ok) {
		result->damaged = !read_records(&file);
		if (result->damaged)
			warning_add(request->warnings,
				    "%s: it is damaged or cut short, as when the program did not exit normally; its "
				    "list of libraries is lost",
				    input->name);
		result->profile =
			build_profile(&file, (char *)bytes.items + (result->damaged ? bytes.count : file.rest.pos));
	}
	vec_free(&file.records);
	vec_free(&bytes);
	return ok && profile_input_finish(input, request, result, err);
}

const struct reader gperftools_cpu_reader = {.name = "gperftools-cpu", .probe = cpu_probe, .read = cpu_read};
