/* What a reader tells the collector, in time order. Times are nanoseconds on the recording's own clock. */
#pragma once

#include "profile/unwinder.h"

/* Stands for a pid, tid or cpu that was not recorded. */
#define UNKNOWN_TASK (-1)

enum event_kind {
	EVENT_CLOCK, /* its period is in nanoseconds */
	EVENT_CYCLES,
	EVENT_OTHER,
	EVENT_CARRIER, /* exists for its side effects, so it gets no columns unless it has samples */
};

struct mapping_event {
	int32_t pid; /* ignored in the kernel */
	enum module_kind kind;
	bool in_kernel, executable;
	uint64_t start, size;
	uint64_t offset; /* in the module, of `start` */
	const char *path;
	const char *build_id, *anchor; /* or NULL */
	uint64_t inode, generation;
	int64_t written_nanos; /* for a file that perf made after recording: by when, since 1970; or else 0 */
	const char *pdb_name;  /* or NULL; this and the rest are of Windows images */
	uint32_t timestamp, checksum;
};

/* Code that no file holds, such as a JIT-compiled method. */
struct code_symbol {
	const char *name, *file; /* the file may be NULL */
	uint32_t start_line, line;
};

/* For a recording that carries the names of the code in its files. */
struct location_namer {
	/* The linker's name, or NULL. */
	const char *(*find)(void *context, const char *path, const struct module *module, uint64_t offset);
	void *context;
	char *(*demangle)(const char *name); /* or NULL */
};

enum frame_space {
	SPACE_USER,
	SPACE_KERNEL,
	SPACE_GUEST_USER,   /* a guest's mappings are not recorded */
	SPACE_GUEST_KERNEL, /* or the hypervisor */
};

struct raw_frame {
	uint64_t address; /* an interrupted instruction, or for a caller a byte inside its call */
	enum frame_space space;
};

typedef VEC(struct raw_frame) raw_frame_vec;

/* Samples as the recording has them, so that any thread can decode them later. */
struct encoded_samples {
	/* Takes the next one, replaces `frames` with up to MAX_STACK_DEPTH, and returns its period. */
	uint64_t (*decode)(const void *context, struct cursor *rest, raw_frame_vec *frames);
	const void *context;
	const void *bytes;
	size_t size;
};

struct sample_event {
	uint32_t event; /* from collector_add_event */
	int32_t pid, tid, cpu;
	bool idle;
	bool is_untimed; /* it adds up the whole recording, and comes at its end; `time` means nothing */
	uint64_t time, period;
	uint64_t repeats;               /* the further samples that it stands for, which `period` includes */
	const char *context;            /* "dpc", "interrupt" or NULL */
	uint64_t cgroup;                /* its id, or 0 */
	const struct raw_frame *frames; /* leaf first */
	size_t depth;
	const struct raw_frame *branches; /* the last taken ones, newest first, each as its source and its target */
	size_t branch_count;
	bool lacks_stack;                    /* only the sampled address was recorded */
	bool is_walked;                      /* the user frames come from a frame-pointer walk */
	bool is_cut;                         /* its stack is as deep as the recorder allows */
	const struct user_state *user_state; /* or NULL */
};

/* Strings are NULL, and numbers 0, where unknown. */
struct recording_facts {
	uint16_t machine;
	const char *kernel_release;
	bool has_mmap_ids; /* the kernel was asked for each mapping's build id */
	bool has_clock_offset;
	int64_t clock_offset;   /* from the recording's clock to nanoseconds since 1970 */
	int64_t end_wall_nanos; /* the next best thing: about when the recording ended */
};
