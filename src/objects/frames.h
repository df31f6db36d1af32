/* What a source of symbols answers: the frames at each address of a sorted batch. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

enum { MAX_INLINE_DEPTH = 1024 };
/* A source's problem. It takes the file's path and the limit. */
#define TOO_DEEP_FORMAT "%s nests calls deeper than the limit of %d, so the innermost are left out"

/* Strings are NULL and numbers 0 where unknown. They live in the batch's arena or as long as their source is open. */
struct source_frame {
	const char *linkage_name; /* as the linker knows it, still mangled */
	const char *name;         /* for people; needed only where demangling `linkage_name` cannot give it */
	const char *file;         /* of `line` */
	uint32_t line, column, discriminator;
	uint32_t start_line;
	uint8_t gcc_version; /* the major version, if GCC compiled it */
	bool is_unmangled;   /* `linkage_name` is for people too, whatever it looks like */
	bool has_final_name; /* `name` is to be shown, whatever `linkage_name` is */
	bool is_decorated;   /* `linkage_name` has the prefix and suffix of 32-bit x86 Windows */
	bool is_ada;         /* its names have GNAT's encoding, which looks like any C name */
	bool is_go_wrapper;  /* Go's runtime leaves it out of stacks: a wrapper, or runtime.goexit */
};

struct frame_span {
	uint32_t first, count;
};

/* One thread's share of a binary's addresses. Sources are asked in turn, best first, each filling what is missing. */
struct frame_batch {
	const uint64_t *addresses; /* link addresses, rising */
	size_t count;
	struct frame_span *spans; /* for each address, its part of `frames`, innermost first; empty if unknown */
	VEC(struct source_frame) frames;
	struct arena strings;
};

/* For `first` in an empty span: the address lies between functions, where DWARF need not be opened to learn nothing. */
#define SPAN_OF_PADDING UINT32_MAX

static inline bool frame_batch_wants_dwarf(const struct frame_batch *batch, size_t index)
{
	return !batch->spans[index].count && batch->spans[index].first != SPAN_OF_PADDING;
}

/* Makes the frames pushed since `frames.count` was `first` the answer for address number `index`. */
static inline void frame_batch_answer(struct frame_batch *batch, size_t index, size_t first)
{
	batch->spans[index] = (struct frame_span){(uint32_t)first, (uint32_t)(batch->frames.count - first)};
}
