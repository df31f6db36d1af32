#include "objects/object.h"

#include "base/decompress.h"

enum { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2 }; /* older elf.h has no name for the second */

void object_close(struct object *object)
{
	if (!object)
		return;
	if (object->close_file)
		object->close_file(object->file);
	vec_free(&object->sections);
	vec_free(&object->segments);
	free(object);
}

const struct object_section *object_section(const struct object *object, const char *name)
{
	vec_each (section, &object->sections)
		if (section->data.size && text_equal(section->name, name))
			return section;
	return NULL;
}

struct cursor object_bytes_at(const struct object *object, uint64_t address)
{
	enum { MAX_SEGMENTS = 256 };
	for (size_t i = 0; i < MIN(object->segments.count, (size_t)MAX_SEGMENTS); i++) {
		const struct object_segment *segment = &object->segments.items[i];
		uint64_t offset = address - segment->address;
		if (offset < segment->bytes.size)
			return cursor_range(segment->bytes, offset, segment->bytes.size - offset);
	}
	return cursor_at(cursor_over(NULL, 0), 1);
}

bool object_section_is_compressed(const struct object_section *section)
{
	return section->is_compressed ||
	       (text_starts_with(section->name, ".z") && cursor_starts_with(section->data, "ZLIB", 4));
}

static bool decompress_standard(struct cursor in, bool is_64_bit, byte_vec *out, struct error *err)
{
	unsigned word_size = is_64_bit ? 8 : 4;
	uint32_t method = cursor_u32(&in);
	cursor_skip(&in, word_size - 4);
	uint64_t size = cursor_word(&in, word_size);
	cursor_skip(&in, word_size);
	if (in.failed)
		return error_set(err, ERR_CORRUPT, "the compression header is cut short");
	if (method == COMPRESSION_ZLIB)
		return decompress_zlib(in, size, out, err);
	if (method == COMPRESSION_ZSTD)
		return decompress_zstd(in, size, out, err);
	return error_set(err, ERR_UNSUPPORTED, "unknown compression method %u", method);
}

static bool decompress_zdebug(struct cursor in, byte_vec *out, struct error *err)
{
	in.big_endian = true;
	cursor_skip(&in, strlen("ZLIB"));
	uint64_t size = cursor_u64(&in);
	return decompress_zlib(in, size, out, err);
}

bool object_section_decompress(const struct object *object, const struct object_section *section, byte_vec *out,
			       struct error *err)
{
	bool ok = section->is_compressed ? decompress_standard(section->data, object->is_64_bit, out, err)
					 : decompress_zdebug(section->data, out, err);
	return ok || error_prefix(err, "%s: %s", object->path, section->name);
}
