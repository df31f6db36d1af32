#include "session/input_copies.h"

#include "base/compression.h"
#include "readers/reader.h"

enum { CHUNK_SIZE = 1 << 20 };

/* One bit, which differs between a plain file, each kind of compressed one, and a member of an archive. */
static uint32_t packing_of(const struct input_file *file)
{
	return 1U << (2 * compression_by_suffix(file->path) + (file->archive != NULL));
}

/* Of the decompressed bytes, or those of the file that opens a folder. 0 if it cannot be read. */
static uint64_t hash_of_content(struct input_file *file)
{
	struct error err;
	AUTO_FREE char *entry = reader_folder_entry(file->path);
	struct source *source = source_open(entry ? entry : file->path, &err);
	AUTO_FREE uint8_t *chunk = xmalloc(CHUNK_SIZE);
	bool ok = source;
	uint64_t hash = 0, offset = 0;
	for (size_t got = CHUNK_SIZE; ok && got == CHUNK_SIZE; offset += got) {
		ok = source_read(source, offset, chunk, CHUNK_SIZE, &got, &err);
		hash = hash_bytes(chunk, ok ? got : 0, hash);
	}
	source_close(source);
	if (!ok)
		input_file_keep_io_error(file, &err);
	return ok ? hash : 0;
}

/* Only files of one name that are packed in several ways are read. Copies that are packed alike were made on purpose.
 */
bool *input_copies_find(struct input_file *files, size_t count)
{
	struct intern_table names = {0};
	AUTO_FREE uint32_t *name_of = xcalloc(count, sizeof *name_of);
	AUTO_FREE uint32_t *packings_of_name = xcalloc(count, sizeof *packings_of_name);
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *plain = compression_plain_path(path_base_name(files[i].path));
		AUTO_FREE char *key = text_format("%u/%s", files[i].named, plain);
		name_of[i] = intern_text(&names, key);
		packings_of_name[name_of[i]] |= packing_of(&files[i]);
	}
	bool *is_copy = xcalloc(count, sizeof *is_copy);
	struct pair_map first_packing = {0};
	for (size_t i = 0; i < count; i++) {
		uint32_t packing = packing_of(&files[i]);
		uint64_t hash = packings_of_name[name_of[i]] == packing ? 0 : hash_of_content(&files[i]);
		uint32_t first = pair_map_get(&first_packing, name_of[i], hash);
		if (hash && first == NO_ID)
			pair_map_put(&first_packing, name_of[i], hash, packing);
		is_copy[i] = first != NO_ID && first != packing;
	}
	pair_map_deinit(&first_packing);
	intern_table_deinit(&names);
	return is_copy;
}
