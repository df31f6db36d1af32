#include <libdeflate.h>

#include "base/decompress.h"
#include "base/os/thread.h"
#include "pdb/msf.h"

enum { CODEC_NONE, CODEC_ZSTD, CODEC_DEFLATE };
enum { CHUNK_ENTRY_SIZE = 20, FRAGMENT_SIZE = 12, MAX_STREAMS = 0xffff };

/* Real files decompress less than tenfold. */
static uint64_t max_decompressed_size(const struct msf *msf)
{
	return (uint64_t)msf->file.size * 100 + (16 << 20);
}

static bool decompress_deflate(struct cursor stored, uint32_t size, byte_vec *out)
{
	vec_reserve(out, size);
	struct libdeflate_decompressor *decompressor = require_memory(libdeflate_alloc_decompressor());
	if (libdeflate_deflate_decompress(decompressor, stored.data, stored.size, out->items, size, NULL) ==
	    LIBDEFLATE_SUCCESS)
		out->count = size;
	libdeflate_free_decompressor(decompressor);
	return out->count == size;
}

/* Gives a failed cursor for damage. */
static struct cursor decompress_chunk(struct msfz_chunk *chunk)
{
	if (chunk->codec == CODEC_NONE)
		return cursor_range(chunk->stored, 0, chunk->size);
	struct error ignored;
	if (!chunk->was_tried && !chunk->stored.failed) {
		if (chunk->codec == CODEC_ZSTD)
			decompress_zstd(chunk->stored, chunk->size, &chunk->decompressed, &ignored);
		else if (chunk->codec == CODEC_DEFLATE)
			decompress_deflate(chunk->stored, chunk->size, &chunk->decompressed);
	}
	chunk->was_tried = true;
	return cursor_range(cursor_over(chunk->decompressed.items, chunk->decompressed.count), 0, chunk->size);
}

static bool list_chunks(struct msf *msf, struct cursor table)
{
	uint64_t total = 0;
	while (cursor_left(&table)) {
		uint64_t offset = cursor_u64(&table);
		struct msfz_chunk chunk = {.codec = cursor_u32(&table)};
		chunk.stored = cursor_range(msf->file, offset, cursor_u32(&table));
		chunk.size = cursor_u32(&table);
		total += chunk.size;
		vec_push(&msf->chunks, chunk);
	}
	return !table.failed && total <= max_decompressed_size(msf);
}

static bool list_streams(struct msf *msf, uint32_t count)
{
	struct cursor directory = msf->directory.bytes;
	uint64_t total = 0;
	while (msf->entries.count < MIN(count, MAX_STREAMS) && !directory.failed) {
		struct msf_entry entry = {0};
		size_t start = directory.pos, fragments = 0;
		for (uint32_t size; (size = cursor_u32(&directory)) && size != UINT32_MAX; fragments++) {
			cursor_skip(&directory, 8);
			entry.size += size;
		}
		entry.pieces = cursor_range(directory, start, fragments * FRAGMENT_SIZE);
		total += entry.size;
		if (entry.size > UINT32_MAX)
			return false;
		vec_push(&msf->entries, entry);
	}
	return !directory.failed && total <= max_decompressed_size(msf);
}

bool msfz_read_directory(struct msf *msf, struct error *err)
{
	struct cursor header = cursor_at(msf->file, MSF_MAGIC_SIZE);
	if (cursor_u64(&header) != 0)
		return error_set(err, ERR_UNSUPPORTED, "a compressed PDB (MSFZ) of an unknown version");
	uint64_t directory_offset = cursor_u64(&header);
	struct cursor table = cursor_at(msf->file, cursor_u64(&header));
	uint32_t stream_count = cursor_u32(&header);
	struct msfz_chunk directory = {.codec = cursor_u32(&header)};
	directory.stored = cursor_range(msf->file, directory_offset, cursor_u32(&header));
	directory.size = cursor_u32(&header);
	table = cursor_split_array(&table, cursor_u32(&header), CHUNK_ENTRY_SIZE);
	if (header.failed || directory.size > max_decompressed_size(msf) || !list_chunks(msf, table))
		return error_set(err, ERR_CORRUPT, "the compressed PDB is cut short, or its header is damaged");
	msf->directory.bytes = decompress_chunk(&directory);
	msf->directory.copy = directory.decompressed;
	return list_streams(msf, stream_count) || error_set(err, ERR_CORRUPT, "the PDB's stream directory is damaged");
}

/* A chunk stays decompressed, since it holds many streams. */
static bool add_from_chunks(struct msf *msf, size_t index, uint32_t offset, size_t size, struct msf_stream *stream)
{
	for (; size; index++, offset = 0) {
		if (index >= msf->chunks.count)
			return false;
		mutex_lock(&msf->chunk_lock);
		struct cursor chunk = cursor_at(decompress_chunk(&msf->chunks.items[index]), offset);
		mutex_unlock(&msf->chunk_lock);
		size_t taken = MIN(size, cursor_left(&chunk));
		if (chunk.failed || !chunk.size)
			return false;
		vec_append(&stream->copy, chunk.data + chunk.pos, taken);
		size -= taken;
	}
	return true;
}

bool msfz_join(struct msf *msf, struct msf_entry entry, struct msf_stream *stream)
{
	while (cursor_left(&entry.pieces)) {
		uint32_t size = cursor_u32(&entry.pieces);
		uint64_t place = cursor_u64(&entry.pieces);
		if (place >> 63) {
			if (!add_from_chunks(msf, place >> 32 & INT32_MAX, (uint32_t)place, size, stream))
				return false;
			continue;
		}
		struct cursor plain = cursor_range(msf->file, place & ((UINT64_C(1) << 48) - 1), size);
		if (plain.failed)
			return false;
		if (size == entry.size) {
			stream->bytes = plain;
			return true;
		}
		vec_append(&stream->copy, plain.data, plain.size);
	}
	stream->bytes = cursor_over(stream->copy.items, stream->copy.count);
	return true;
}
