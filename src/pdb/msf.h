/* The two containers of numbered streams: MSF, made of pages, and MSFZ, made of compressed chunks. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/os/thread.h"
#include "base/vec.h"

#define MSF_MAGIC "Microsoft C/C++ MSF 7.00\r\n\032DS\0\0"
#define MSFZ_MAGIC "Microsoft MSFZ Container\r\n\032ALD\0"
enum { MSF_MAGIC_SIZE = 32 };

/* `bytes` lies in the file where the stream is in one piece there, and otherwise in `copy`. */
struct msf_stream {
	struct cursor bytes;
	byte_vec copy;
};

struct msf_entry {
	uint64_t size;
	struct cursor pieces; /* page numbers, or MSFZ's fragments */
};

struct msfz_chunk {
	struct cursor stored;
	uint32_t codec, size;
	bool was_tried;
	byte_vec decompressed;
};

/* The streams' sizes add up to no more than the file can hold, which bounds all that is built from them. */
struct msf {
	struct cursor file;
	uint32_t page_size; /* 0 for MSFZ */
	struct msf_stream directory;
	VEC(struct msf_entry) entries;
	VEC(struct msfz_chunk) chunks;
	struct mutex chunk_lock;
};

/* Call msf_close even after a failure. */
bool msf_open(struct msf *msf, struct cursor file, struct error *err);
void msf_close(struct msf *msf);
/* For any thread. An absent stream is empty; a damaged one is empty too, and gives false. */
bool msf_read(struct msf *msf, uint32_t number, struct msf_stream *stream);

static inline void msf_stream_deinit(struct msf_stream *stream)
{
	vec_free(&stream->copy);
	stream->bytes = cursor_over(NULL, 0);
}

/* For msf.c. */
bool msfz_read_directory(struct msf *msf, struct error *err);
bool msfz_join(struct msf *msf, struct msf_entry entry, struct msf_stream *stream);
