/* A heap profile is text: a header line, one line for each stack, and the list of libraries. */
#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "profile/columns.h"
#include "profile/samples.h"
#include "readers/foreign.h"
#include "readers/gperftools/gperftools.h"
#include "readers/gperftools/libraries.h"

static const char opening[] = "heap profile:";
/* Viewers drop these frames and all that they call, and so charge memory to whoever asked for it. */
static const char allocator_frames[] =
	"tc_[a-z_]+|(::)?tcmalloc::.*|(malloc|calloc|realloc|memalign)|operator new(\\[\\])?";

struct heap_usage {
	int64_t objects, bytes;
};

struct heap_line {
	struct heap_usage in_use, allocated;
	char *rest; /* after the "@" */
};

struct heap_file {
	struct profile *profile;
	struct libraries libraries;
	bool is_sampled, has_allocated;
	uint64_t unlisted_bytes; /* in use, as the header has it, less those of the stacks so far */
	string_id size_label;
	u32_vec frames;
};

static bool heap_probe(struct cursor head)
{
	cursor_skip(&head, text_byte_order_mark_size(head.data, head.size));
	return cursor_starts_with(head, opening, sizeof opening - 1);
}

/* A number, and then the given marks with any spaces around them. */
static bool take_number(char **text, int64_t *number, const char *marks)
{
	char *start = *text;
	errno = 0;
	*number = strtoll(start, text, 10);
	if (*text == start || errno || *number == INT64_MIN)
		return false;
	for (; *marks; marks++) {
		*text += strspn(*text, " \t");
		if (*(*text)++ != *marks)
			return false;
	}
	return true;
}

/* "OBJECTS: BYTES [OBJECTS: BYTES] @ ..." */
static bool parse_line(char *text, struct heap_line *line)
{
	line->rest = text;
	return take_number(&line->rest, &line->in_use.objects, ":") &&
	       take_number(&line->rest, &line->in_use.bytes, "[") &&
	       take_number(&line->rest, &line->allocated.objects, ":") &&
	       take_number(&line->rest, &line->allocated.bytes, "]@");
}

static bool read_header(struct heap_file *file, char *text)
{
	struct profile *profile = file->profile;
	struct heap_line line;
	if (!text || !text_starts_with(text, opening) || !parse_line(text + strlen(opening), &line))
		return false;
	char *kind = line.rest + strspn(line.rest, " \t"), *rate = strchr(kind, '/');
	if (rate)
		*rate++ = '\0';
	bool is_first_version = text_equal(kind, "heap");
	bool is_heap = text_starts_with(kind, "heap");
	file->is_sampled = is_first_version || text_equal(kind, "heap_v2") || text_equal(kind, "heapz_v2");
	if (!file->is_sampled && !text_equal(kind, "heapprofile") && !text_starts_with(kind, "growth") &&
	    !text_starts_with(kind, "fragmentation"))
		return false;
	profile->period = !file->is_sampled;
	if (file->is_sampled && rate && !take_number(&rate, &profile->period, ""))
		return false;
	profile->period /= is_first_version ? 2 : 1; /* it stated the longest interval, not the mean */
	file->has_allocated = is_heap && ((line.allocated.objects && line.allocated.objects != line.in_use.objects) ||
					  (line.allocated.bytes && line.allocated.bytes != line.in_use.bytes));
	if (file->has_allocated) {
		profile_add_column(profile, "alloc_objects", "count");
		profile_add_column(profile, "alloc_space", "bytes");
	}
	profile_add_column(profile, file->has_allocated ? "inuse_objects" : "objects", "count");
	profile_add_column(profile, file->has_allocated ? "inuse_space" : "space", "bytes");
	profile->period_type = (struct value_type){profile_intern(profile, "space"), profile_intern(profile, "bytes")};
	profile->drop_frames = profile_intern(profile, allocator_frames);
	file->unlisted_bytes = (uint64_t)line.in_use.bytes;
	file->size_label = profile_intern(profile, "bytes");
	return true;
}

/* One byte in every `period` is sampled at random, so an object of size s is seen with probability 1 - e^(-s/period).
 */
static struct heap_usage estimate(const struct heap_file *file, struct heap_usage seen)
{
	if (!file->is_sampled)
		return seen;
	if (!seen.objects || !seen.bytes)
		return (struct heap_usage){0};
	if (file->profile->period <= 1)
		return seen;
	double scale = 1 / (1 - exp(-((double)seen.bytes / (double)seen.objects) / (double)file->profile->period));
	double objects = (double)seen.objects * scale, bytes = (double)seen.bytes * scale;
	if (fabs(objects) < 0x1p63 && fabs(bytes) < 0x1p63)
		return (struct heap_usage){(int64_t)objects, (int64_t)bytes};
	file->profile->overflowed = true;
	return seen;
}

static bool read_stack(struct heap_file *file, char *text)
{
	struct heap_line line;
	if (!parse_line(text, &line))
		return false;
	file->unlisted_bytes -= (uint64_t)line.in_use.bytes;
	file->frames.count = 0;
	for (char *next = line.rest; *(next += strspn(next, " \t"));) {
		if (!isxdigit((unsigned char)*next))
			return false;
		uint64_t address = strtoull(next, &next, 16);
		vec_push(&file->frames, libraries_locate(&file->libraries, address - (address != 0)));
	}
	struct heap_usage sized = line.in_use.objects || !file->has_allocated ? line.in_use : line.allocated;
	struct label size = {.key = file->size_label, .number = sized.objects ? sized.bytes / sized.objects : 0};
	struct heap_usage allocated = estimate(file, line.allocated), in_use = estimate(file, line.in_use);
	const int64_t values[] = {allocated.objects, allocated.bytes, in_use.objects, in_use.bytes};
	struct sample sample = {file->frames.items, (uint32_t)file->frames.count,
				profile_add_labels(file->profile, &size, 1), .count = 1};
	profile_add_sample(file->profile, &sample, values + (file->has_allocated ? 0 : 2));
	return true;
}

/* Ends the text before the list of libraries, and returns the list. */
static char *cut_off_libraries(char *text)
{
	char *list = strstr(text, "MAPPED_LIBRARIES:");
	list = list ? list : strstr(text, "--- Memory map: ---");
	if (!list)
		return text + strlen(text);
	*list = '\0';
	return list + 1 + strcspn(list + 1, "\r\n");
}

static bool heap_read(struct source *input, const struct read_request *request, struct read_result *result,
		      struct error *err)
{
	byte_vec bytes = {0};
	bool ok = profile_input_read(input, &bytes, err);
	if (ok && memchr(bytes.items, 0, bytes.count))
		ok = error_set(err, ERR_CORRUPT, "%s: this heap profile is damaged: it holds a NUL byte", input->name);
	if (ok) {
		struct heap_file file = {.profile = result->profile = profile_create()};
		char *text = (char *)bytes.items + text_byte_order_mark_size(bytes.items, bytes.count);
		libraries_parse(&file.libraries, file.profile, cut_off_libraries(text));
		if (!file.libraries.space)
			warning_add(request->warnings, "%s: it has no list of libraries, so it may be cut short",
				    input->name);
		ok = read_header(&file, text_take_line(&text));
		size_t number = 1;
		for (char *line; ok && (line = text_take_line(&text)); number++)
			ok = !*line || *line == '#' || read_stack(&file, line);
		if (!ok)
			error_set(err, ERR_CORRUPT, "%s: line %zu is not a line of a heap profile", input->name,
				  number);
		result->damaged = !file.libraries.space && (int64_t)file.unlisted_bytes > 0;
		libraries_deinit(&file.libraries);
		vec_free(&file.frames);
	}
	vec_free(&bytes);
	return ok && profile_input_finish(input, request, result, err);
}

const struct reader gperftools_heap_reader = {.name = "gperftools-heap", .probe = heap_probe, .read = heap_read};
