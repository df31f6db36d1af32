#include "objects/elf/compressed_elf.h"

#include "base/decompress.h"
#include "base/source.h"

enum { MAX_DECOMPRESSED_SIZE = 1 << 30 };

static bool decompress_gzip(struct cursor in, byte_vec *out, struct error *err)
{
	struct source *source = source_from_memory("gzip data", in.data, in.size, err);
	bool ok = source && source_read_range(source, 0, MAX_DECOMPRESSED_SIZE + 1, out, err);
	if (ok && (source->damage || out->count > MAX_DECOMPRESSED_SIZE))
		ok = error_set(err, ERR_CORRUPT, "damaged or oversized gzip data");
	source_close(source);
	return ok;
}

static bool decompress(struct cursor in, byte_vec *out, struct error *err)
{
	if (cursor_starts_with(in, "\3757zXZ", 5))
		return decompress_xz(in, MAX_DECOMPRESSED_SIZE, out, err);
	if (cursor_starts_with(in, "\x28\xb5\x2f\xfd", 4))
		return decompress_zstd_frame(in, MAX_DECOMPRESSED_SIZE, out, err);
	if (cursor_starts_with(in, "\x1f\x8b", 2))
		return decompress_gzip(in, out, err);
	return error_set(err, ERR_UNSUPPORTED, "not an ELF file");
}

struct elf_file *compressed_elf_open(const char *path, struct error *err)
{
	struct elf_file *file = elf_file_open(path, err);
	struct mapped_file stored;
	if (file || err->kind != ERR_UNSUPPORTED || !file_map(path, &stored, err))
		return file;
	byte_vec bytes = {0};
	if (decompress(cursor_over(stored.data, stored.size), &bytes, err)) {
		file = elf_file_adopt(path, bytes.items, bytes.count, err);
	} else {
		vec_free(&bytes);
		error_prefix(err, "%s", path);
	}
	if (file)
		file->status = stored.status;
	file_unmap(&stored);
	return file;
}
