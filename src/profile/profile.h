/*
 * The model that every stage works on. As in pprof, a sample is a stack of locations with a row of values, and a
 * location has lines, which name functions. Unlike in pprof, a location is a module and an offset, not an address, so
 * runs of one binary share their locations wherever it was loaded.
 *
 * Things refer to each other by index, and each distinct thing is stored once. validate.h checks the indexes. Strings
 * are raw bytes, so that paths still open; writers make them UTF-8. A profile is for one thread at a time, or for any
 * number that only read. A new field must also be listed in serialize.c.
 */
#pragma once

#include "base/intern.h"
#include "profile/branch_counts.h"

/* An index into profile.strings; 0 is "". */
typedef uint32_t string_id;

enum module_kind {
	MODULE_FILE,          /* offsets are file offsets */
	MODULE_VDSO,          /* likewise, in an image that the kernel supplies */
	MODULE_KERNEL,        /* offsets count from the symbol `anchor`; without one they are addresses */
	MODULE_KERNEL_MODULE, /* offsets count from its load address */
	MODULE_MEMORY,        /* no file behind it; offsets are addresses */
	MODULE_PE,            /* a Windows image; offsets are RVAs */
};

/* Part of a binary's code, which ties file offsets to link addresses. */
struct segment {
	uint64_t offset, size, address;
};

enum { MAX_SEGMENTS = 4 };

#define UNKNOWN_MODULE_NAME "[unknown]"

enum module_match {
	MATCH_NONE,       /* no file was found, or none was needed */
	MATCH_VERIFIED,   /* by build id */
	MATCH_UNVERIFIED, /* names come from a file whose identity could not be checked */
	MATCH_MISMATCHED, /* the only files found are of another build, and were not used */
};

/* Where a module lay in memory. Of several loads, the one at the lowest address is kept. */
struct module_range {
	uint64_t bias;                     /* address = bias + offset, modulo 2^64 */
	uint64_t first_offset, end_offset; /* the part that was mapped as code */
	uint64_t stated_offset_excess;     /* what another tool's Mapping had as its file offset, less first_offset */
	bool is_stated; /* by an input profile, and written back as it came, even if it ends before it starts */
};

/* What identifies a Windows image and its PDB, beside the build id. 0 where unknown. */
struct pe_identity {
	string_id pdb_name; /* as the linker wrote it, perhaps with a folder */
	uint32_t image_size, timestamp, checksum;
};

/*
 * What the recording host knew of the file, which helps to find it there. 0 where unknown. Without a build id,
 * all but the other path and the pid is stored in the module's comment.
 */
struct host_hints {
	string_id other_path;       /* where else the same build was seen */
	uint64_t inode, generation; /* tell apart files of one path */
	int32_t pid;                /* of a process that mapped it */
	int64_t recorded_nanos;     /* when the recording ended, since 1970 */
	bool is_generated;          /* perf made it for this recording, by recorded_nanos */
	bool has_mmap_ids;          /* the recorder asked the kernel for build ids: --buildid-mmap */
	uint32_t checksum;          /* CRC-32 of the file that an earlier run took for it */
	string_id refusal;          /* why an earlier run refused the file that it found */
};

/* Known from the recording or the binary, or else 0. Stored in the module's comment. */
struct code_facts {
	uint16_t machine;    /* ELF's e_machine */
	uint8_t gcc_version; /* the major version of the GCC that built it */
	struct segment segments[MAX_SEGMENTS];
	uint32_t segment_count;
};

/* Who can read the build id of the ELF file that was used. */
enum file_id_kind {
	FILE_ID_UNKNOWN,
	FILE_ID_NONE,     /* it has no GNU id */
	FILE_ID_FOR_PERF, /* in a section that no note segment covers, so the kernel does not see it */
	FILE_ID_FOR_ALL,
};

/* What symbolizing achieved. pprof stores the flags; the rest is for the summary and the report. */
struct symbol_outcome {
	bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
	const char *symbols; /* the best source used, such as "dwarf" or "symtab": a static string, or NULL */
	string_id symbol_file;
	string_id problem; /* why names are missing or doubtful, and what to do */
	enum module_match match;
	enum file_id_kind file_id;
};

/*
 * One binary, however many processes mapped it and wherever. It becomes one pprof Mapping. The fields down to `pe` say
 * which binary it is.
 */
struct module {
	enum module_kind kind;
	bool in_kernel;
	string_id path;
	string_id build_id; /* lower-case hex from a recording, which may have cut or zero-padded it to 20 bytes */
	string_id anchor;   /* the kernel's "_text" or "_stext" */
	string_id kernel_release; /* `uname -r` of the recording host, for kernel code and the vdso */
	uint64_t memory_start;    /* tells apart an input profile's MODULE_MEMORY mappings of one name; otherwise 0 */
	struct pe_identity pe;

	bool from_recording;       /* as against a profile of another tool, to which no module comment is added */
	bool is_program;           /* a process's main executable */
	bool has_pseudo_probes;    /* its ELF file has a .pseudo_probe or .pseudo_probe_desc section */
	bool lacked_code;          /* of a partial profile: unwinding wanted its binary, and found none */
	string_id go_main_package; /* the `path` line of Go's build information, or 0 */
	struct module_range range;
	struct host_hints host;
	struct code_facts code;
	struct symbol_outcome outcome;
};

static inline bool module_is_file(const struct module *module)
{
	return module->kind == MODULE_FILE || (module->kind == MODULE_PE && !module->in_kernel);
}

struct function {
	string_id name, system_name;
	string_id filename; /* of the lines that refer to it: pprof's Line has no file of its own */
	bool is_go_wrapper; /* Go's runtime leaves it out of stacks. Known only where we symbolized it; not stored */
	int64_t start_line;
};

/* Has no padding, since runs of lines are compared as bytes. */
struct line {
	uint32_t function;
	uint32_t discriminator;
	int64_t line, column;
};

/* For a location that has a module but no address. */
#define NO_OFFSET UINT64_MAX

/* One physical frame. A caller's offset is its return address minus one. */
struct location {
	uint64_t offset; /* without a module, the address */
	uint32_t module; /* index into profile.modules, or NO_ID */
	uint32_t lines;  /* index into profile.line_runs; 0 is none */
	bool is_folded;
};

/* Has no padding. A label holds either `text`, or `number` with an optional `unit`. */
struct label {
	string_id key, text, unit;
	uint32_t reserved;
	int64_t number;
};

struct value_type {
	string_id type, unit;
};

/* All samples that share a stack, labels and event. */
struct sample {
	uint32_t *frames; /* locations, leaf first */
	uint32_t depth;
	uint32_t labels; /* index into profile.label_sets; 0 is none */
	/* The name of its event, or 0 for the primary one. Dropping an event's columns then drops exactly its samples.
	 */
	string_id event;
	/* While a recording is read: its user frames come from a frame-pointer walk, with room for one more before
	 * them. */
	bool is_walked;
	uint64_t count;                /* recorded samples, before any weighting */
	struct sample_origin *origins; /* see origins.h; or NULL */
};

/* A file that came inside an input, such as a PDB in a zipped trace. Not stored. */
struct attachment {
	char *name; /* for messages */
	char *file_name;
	byte_vec bytes;
};

struct profile {
	struct intern_table strings, line_runs, label_sets;
	VEC(struct module) modules;
	VEC(struct function) functions;
	VEC(struct location) locations;
	VEC(struct value_type) columns;
	VEC(struct sample) samples;
	VEC(int64_t) values; /* a row for each sample, with one value for each column */

	struct branch_counts branch_counts; /* how often each instruction ran, and each branch was taken */
	VEC(struct attachment) attachments;

	string_id default_column;
	struct value_type period_type;
	int64_t period, time_nanos, duration_nanos;
	VEC(string_id) comments;
	string_id drop_frames, keep_frames, doc_url;
	bool overflowed;             /* a sum passed 64 bits, so the profile must not be written */
	bool may_have_equal_samples; /* they were changed in place, and have not been joined since */
	unsigned jobs;               /* the threads that a pass over its samples may use; 1 at first */

	struct hash_index module_index, function_index, location_index, sample_index;
	struct pair_map known_comments;
	size_t indexed_comments;
	struct arena frame_storage;
	struct arena origin_storage; /* for what a reader notes */
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* NULL counts as "". */
string_id profile_intern(struct profile *profile, const char *text);

/* Valid as long as the profile. */
static inline const char *profile_text(const struct profile *profile, string_id id)
{
	return interned_text(&profile->strings, id);
}

/* Each of these returns the index of the equal thing, adding it if it is new. */
uint32_t profile_add_function(struct profile *profile, struct function function);
uint32_t profile_add_lines(struct profile *profile, const struct line *lines, size_t count);
uint32_t profile_add_location(struct profile *profile, struct location location);
/* Sorts `labels` by key, keeping the order within a key. */
uint32_t profile_add_labels(struct profile *profile, struct label *labels, size_t count);
/* A location with a name but no code, such as a process at the root of a stack. */
uint32_t profile_add_named_location(struct profile *profile, const char *name);
/* Modules are equal by build id and base name, or without an id by path; an equal one is widened to cover both. */
uint32_t profile_add_module(struct profile *profile, const struct module *module);

/* For a location that is known to be new. */
uint32_t profile_append_location(struct profile *profile, struct location location);

/* Quicker than one by one. */
void profile_add_functions(struct profile *profile, const struct function *functions, size_t count, uint32_t *ids);
void profile_add_locations(struct profile *profile, const struct location *locations, size_t count, uint32_t *ids);

/* Takes in the mapped range and the load address of another copy of the module. */
void module_widen_range(struct module *module, const struct module *other);
/* After locations were changed in place. */
void profile_drop_location_index(struct profile *profile);
/* Unless the profile has it already. */
void profile_add_comment(struct profile *profile, string_id comment);

/* Gives a location its names, innermost first. profile_add_location may then add an equal one; merging joins them. */
void profile_set_lines(struct profile *profile, uint32_t location, const struct line *lines, size_t count);

static inline const struct line *profile_lines(const struct profile *profile, const struct location *location,
					       size_t *count)
{
	const struct interned *run = &profile->line_runs.entries.items[location->lines];
	*count = run->size / sizeof(struct line);
	return run->data;
}

static inline const struct label *profile_labels(const struct profile *profile, uint32_t set, size_t *count)
{
	const struct interned *run = &profile->label_sets.entries.items[set];
	*count = run->size / sizeof(struct label);
	return run->data;
}

static inline int64_t *profile_values(const struct profile *profile, size_t sample)
{
	return profile->values.items + sample * profile->columns.count;
}

/* NULL for a location that has none. */
static inline struct module *profile_module_of(const struct profile *profile, uint32_t location)
{
	uint32_t module = profile->locations.items[location].module;
	return module == NO_ID ? NULL : &profile->modules.items[module];
}
