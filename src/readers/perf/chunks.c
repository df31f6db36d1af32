#include "readers/perf/chunks.h"

#include "base/os/parallel.h"

struct record_chunk *chunk_reader_new_chunk(struct chunk_reader *reader)
{
	struct record_chunk *chunk = reader->spare.count ? reader->spare.items[--reader->spare.count]
							 : xmalloc(sizeof *chunk + CHUNK_HEADROOM + CHUNK_SIZE);
	chunk->latest_time = 0;
	return chunk;
}

struct reading {
	struct source *source;
	struct chunk_read *reads;
};

static void read_one(void *context, size_t index, unsigned worker)
{
	const struct reading *reading = context;
	struct chunk_read *read = &reading->reads[index];
	(void)worker;
	read->ok = source_read(reading->source, read->offset, read->chunk->bytes + CHUNK_HEADROOM, read->size,
			       &read->size, &read->error);
}

static void drop_reads(struct chunk_reader *reader)
{
	for (size_t i = reader->next; i < reader->reads.count; i++)
		vec_push(&reader->spare, reader->reads.items[i].chunk);
	reader->reads.count = reader->next = 0;
}

const struct chunk_read *chunk_reader_read(struct chunk_reader *reader, struct source *source, uint64_t offset,
					   uint64_t end, unsigned jobs)
{
	if (reader->next < reader->reads.count && reader->reads.items[reader->next].offset == offset)
		return &reader->reads.items[reader->next++];
	drop_reads(reader);
	/* The other half of the threads have the samples to add up. */
	size_t most = source->seekable ? MIN(jobs / 2, MAX_CHUNKS_AT_ONCE) : 1;
	do {
		size_t size = (size_t)MIN(end - offset, CHUNK_SIZE);
		vec_push(&reader->reads, (struct chunk_read){chunk_reader_new_chunk(reader), offset, .size = size});
		offset += size;
	} while (reader->reads.count < most && offset < MIN(end, source->size));
	parallel_for(jobs, reader->reads.count, read_one, &(struct reading){source, reader->reads.items});
	return &reader->reads.items[reader->next++];
}

void chunk_reader_deinit(struct chunk_reader *reader)
{
	drop_reads(reader);
	vec_free(&reader->reads);
	chunks_free(&reader->spare);
}

void chunks_free(chunk_vec *chunks)
{
	vec_each (chunk, chunks)
		free(*chunk);
	vec_free(chunks);
}
