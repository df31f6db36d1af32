#include "readers/perf/header.h"
#include "readers/perf/features.h"

#include <inttypes.h>

enum { PIPE_HEADER_SIZE = 16, HEADER_SIZE_WITHOUT_FEATURES = 72, SECTION_SIZE = 16, LEGACY_NAME_SIZE = 72 };
enum { MAX_ATTR_STRIDE = 4096, MAX_SECTION_SIZE = 256 << 20 };

struct perf_section {
	uint64_t offset, size;
};

static struct perf_section take_section(struct cursor *c)
{
	struct perf_section section;
	section.offset = cursor_u64(c);
	section.size = cursor_u64(c);
	return section;
}

/* `content` comes back failed if the section is not all in the file. */
static bool read_section(const struct perf_recording *r, struct perf_section section, byte_vec *bytes,
			 struct cursor *content, struct error *err)
{
	uint64_t file_size = r->source->size;
	*content = cursor_over(NULL, 0);
	content->failed = section.size && (section.offset > file_size || section.size > file_size - section.offset ||
					   section.size > MAX_SECTION_SIZE);
	if (content->failed)
		return true;
	if (!source_read_range(r->source, section.offset, section.size, bytes, err))
		return false;
	*content = cursor_over(bytes->items, bytes->count);
	content->big_endian = r->big_endian;
	return true;
}

static bool read_attrs(struct perf_recording *r, struct perf_section table, uint64_t stride, struct error *err)
{
	byte_vec table_bytes = {0}, id_bytes = {0};
	struct cursor entries;
	bool ok = read_section(r, table, &table_bytes, &entries, err);
	bool sound = !entries.failed && stride > SECTION_SIZE && stride <= MAX_ATTR_STRIDE && table.size >= stride;
	for (uint64_t id_total = 0; ok && sound && cursor_left(&entries) >= stride;) {
		struct cursor attr = cursor_split(&entries, stride - SECTION_SIZE), ids;
		ok = read_section(r, take_section(&entries), &id_bytes, &ids, err);
		id_total += ids.size;
		sound = id_total <= r->source->size && attrs_add(&r->attrs, attr, ids);
	}
	vec_free(&table_bytes);
	vec_free(&id_bytes);
	if (!ok || sound)
		return ok;
	if (r->attrs.list.count == MAX_ATTRS)
		return error_set(err, ERR_UNSUPPORTED, "%s: more events than the limit of %d", r->source->name,
				 MAX_ATTRS);
	return error_set(err, ERR_CORRUPT, "%s: offset %#" PRIx64 ": the table of events is cut short or damaged",
			 r->source->name, table.offset);
}

static bool read_legacy_names(struct perf_recording *r, struct perf_section table, struct error *err)
{
	byte_vec bytes = {0};
	struct cursor entries;
	bool ok = read_section(r, table, &bytes, &entries, err);
	while (ok && cursor_left(&entries) >= LEGACY_NAME_SIZE)
		attrs_add_legacy_name(&r->attrs, cursor_split(&entries, LEGACY_NAME_SIZE));
	vec_free(&bytes);
	return ok;
}

/* The bitmap is an array of the writer's `long`, whose size shows only in big-endian files. */
static void read_feature_bits(struct cursor bitmap, bool present[FEATURE_COUNT])
{
	struct cursor peek = bitmap;
	uint64_t first = cursor_u64(&peek);
	bool is_narrow = bitmap.big_endian && !(first >> FEATURE_HOSTNAME & 1) && (uint32_t)(first >> 32) >> 2;
	unsigned bits = is_narrow ? 32 : 64;
	for (unsigned base = 0; base < FEATURE_COUNT; base += bits) {
		uint64_t word = cursor_word(&bitmap, bits / 8);
		for (unsigned bit = 0; bit < bits; bit++)
			present[base + bit] = word >> bit & 1;
	}
}

static bool read_features(struct perf_recording *r, const bool present[FEATURE_COUNT], struct error *err)
{
	byte_vec bytes = {0};
	bool ok = true;
	struct perf_section entry = {r->data_end, SECTION_SIZE};
	for (unsigned feature = 0; ok && feature < FEATURE_COUNT; feature++) {
		if (!present[feature])
			continue;
		struct cursor content;
		ok = read_section(r, entry, &bytes, &content, err);
		entry.offset += SECTION_SIZE;
		struct perf_section section = take_section(&content);
		bool whole = !content.failed && add_saturating(section.offset, section.size) <= r->source->size;
		if (!whole)
			recording_note_damage(
				r, "it is cut short after its records, so some build ids and event names may be lost");
		if (ok && whole && feature_is_used(feature)) {
			ok = read_section(r, section, &bytes, &content, err);
			feature_apply(r, feature, content);
		}
	}
	vec_free(&bytes);
	return ok;
}

static bool read_file_header(struct perf_recording *r, struct cursor header, uint64_t header_size, struct error *err)
{
	uint64_t attr_stride = cursor_u64(&header);
	struct perf_section attrs = take_section(&header), data = take_section(&header), names = take_section(&header);
	bool present[FEATURE_COUNT] = {0};
	if (header_size > HEADER_SIZE_WITHOUT_FEATURES)
		read_feature_bits(cursor_split(&header, FEATURE_COUNT / 8), present);
	if (header.failed)
		return error_set(err, ERR_CORRUPT,
				 "%s: this perf.data file is cut short inside its header; record again",
				 r->source->name);
	/* Build ids and event names stand after the records, but are needed before them. */
	if (!source_make_seekable(r->source, err) || !read_attrs(r, attrs, attr_stride, err) ||
	    !read_legacy_names(r, names, err))
		return false;
	r->is_directory = present[FEATURE_DIR_FORMAT];
	r->is_stat = present[FEATURE_STAT];
	r->data_offset = data.offset;
	r->data_end = add_saturating(data.offset, data.size);
	if (!data.size)
		recording_note_damage(r, "it is unfinished: perf was killed, or is still running");
	else if (r->data_end > r->source->size)
		recording_note_damage(r, "it is cut short, at %" PRIu64 " of at least %" PRIu64 " bytes",
				      r->source->size, r->data_end);
	else
		return read_features(r, present, err);
	r->data_end = UINT64_MAX;
	return true;
}

bool recording_read_header(struct perf_recording *r, struct error *err)
{
	struct cursor header = source_head(r->source);
	header.big_endian = r->big_endian = cursor_starts_with(header, "2ELIFREP", 8);
	cursor_skip(&header, 8);
	uint64_t header_size = cursor_u64(&header);
	if (header_size == PIPE_HEADER_SIZE) {
		r->is_pipe = true;
		r->data_offset = PIPE_HEADER_SIZE;
		r->data_end = UINT64_MAX;
		return true;
	}
	if (!header.failed && header_size < HEADER_SIZE_WITHOUT_FEATURES)
		return error_set(err, ERR_CORRUPT, "%s: offset 0x8: no perf.data header is %" PRIu64 " bytes long",
				 r->source->name, header_size);
	return read_file_header(r, header, header_size, err);
}
