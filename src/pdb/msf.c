#include "pdb/msf.h"

#include <inttypes.h>

#include "base/os/thread.h"

enum { MIN_PAGE_SIZE = 512, MAX_PAGE_SIZE = 65536, NO_STREAM = 0xffff };

static uint64_t pages_for(const struct msf *msf, uint64_t size)
{
	return (size + msf->page_size - 1) / msf->page_size;
}

static bool are_consecutive(struct cursor pages)
{
	for (uint64_t expected = (uint64_t)cursor_u32(&pages) + 1; cursor_left(&pages); expected++)
		if (cursor_u32(&pages) != expected)
			return false;
	return true;
}

static bool join_pages(const struct msf *msf, struct msf_entry entry, struct msf_stream *stream)
{
	if (entry.pieces.failed || entry.size > msf->file.size)
		return false;
	if (are_consecutive(entry.pieces)) {
		uint64_t first = cursor_u32(&entry.pieces);
		stream->bytes = cursor_range(msf->file, first * msf->page_size, entry.size);
		return !stream->bytes.failed;
	}
	vec_reserve(&stream->copy, (size_t)entry.size);
	while (stream->copy.count < entry.size) {
		uint64_t number = cursor_u32(&entry.pieces);
		struct cursor page = cursor_range(msf->file, number * msf->page_size,
						  MIN(msf->page_size, entry.size - stream->copy.count));
		if (page.failed)
			return false;
		vec_append(&stream->copy, page.data, page.size);
	}
	stream->bytes = cursor_over(stream->copy.items, stream->copy.count);
	return true;
}

static struct msf_entry take_entry(const struct msf *msf, struct cursor *pages, uint64_t size)
{
	return (struct msf_entry){size, cursor_split_array(pages, pages_for(msf, size), 4)};
}

static bool list_streams(struct msf *msf)
{
	struct cursor directory = msf->directory.bytes;
	uint32_t count = cursor_u32(&directory);
	struct cursor sizes = cursor_split_array(&directory, count, 4);
	uint64_t total = 0;
	while (cursor_left(&sizes) && msf->entries.count < NO_STREAM) {
		uint32_t size = cursor_u32(&sizes);
		vec_push(&msf->entries, take_entry(msf, &directory, size == UINT32_MAX ? 0 : size));
		total += vec_last(&msf->entries)->size;
	}
	return !directory.failed && total <= msf->file.size;
}

static bool read_directory(struct msf *msf, struct error *err)
{
	struct cursor header = cursor_at(msf->file, MSF_MAGIC_SIZE);
	uint32_t page_size = cursor_u32(&header);
	cursor_skip(&header, 4);
	uint64_t file_size = (uint64_t)cursor_u32(&header) * page_size;
	uint32_t directory_size = cursor_u32(&header);
	cursor_skip(&header, 4);
	if (header.failed || page_size < MIN_PAGE_SIZE || page_size > MAX_PAGE_SIZE || (page_size & (page_size - 1)))
		return error_set(err, ERR_CORRUPT, "the PDB's header is damaged");
	if (file_size > msf->file.size)
		return error_set(err, ERR_CORRUPT, "the PDB is cut short: it has %zu of %" PRIu64 " bytes",
				 msf->file.size, file_size);
	msf->page_size = page_size;
	struct msf_stream map = {0};
	bool ok = join_pages(msf, take_entry(msf, &header, 4 * pages_for(msf, directory_size)), &map) &&
		  join_pages(msf, take_entry(msf, &map.bytes, directory_size), &msf->directory) && list_streams(msf);
	msf_stream_deinit(&map);
	return ok || error_set(err, ERR_CORRUPT, "the PDB's stream directory is damaged");
}

bool msf_open(struct msf *msf, struct cursor file, struct error *err)
{
	*msf = (struct msf){.file = file};
	mutex_init(&msf->chunk_lock);
	if (cursor_starts_with(file, MSF_MAGIC, MSF_MAGIC_SIZE))
		return read_directory(msf, err);
	if (cursor_starts_with(file, MSFZ_MAGIC, MSF_MAGIC_SIZE))
		return msfz_read_directory(msf, err);
	return error_set(err, ERR_CORRUPT, "not a PDB");
}

void msf_close(struct msf *msf)
{
	vec_each (chunk, &msf->chunks)
		vec_free(&chunk->decompressed);
	vec_free(&msf->chunks);
	vec_free(&msf->entries);
	msf_stream_deinit(&msf->directory);
	mutex_deinit(&msf->chunk_lock);
}

bool msf_read(struct msf *msf, uint32_t number, struct msf_stream *stream)
{
	*stream = (struct msf_stream){.bytes = cursor_over(NULL, 0)};
	if (number >= MIN(msf->entries.count, NO_STREAM) || !msf->entries.items[number].size)
		return true;
	struct msf_entry entry = msf->entries.items[number];
	bool ok = msf->page_size ? join_pages(msf, entry, stream) : msfz_join(msf, entry, stream);
	if (!ok)
		msf_stream_deinit(stream);
	return ok;
}
