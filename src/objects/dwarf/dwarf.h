/* Names, lines and inline chains from DWARF 2 to 5. */
#pragma once

#include "objects/elf/elf_file.h"
#include "objects/frames.h"

/* Where to find the files that DWARF refers to. Used only during dwarf_source_open, which copies what it keeps. */
struct dwarf_search {
	/*
	 * Finds the file that dwz moved shared data to, or gives NULL. `path` is as `from` states it, and may be
	 * relative to `from`. The source checks the file's id and closes it. May be NULL.
	 */
	struct elf_file *(*open_supplement)(void *context, const struct elf_file *from, const char *path,
					    const char *build_id);
	void *context;
	text_vec folders;        /* also searched for .dwo and .dwp files */
	const char *binary_path; /* or NULL; a .dwp is named after it */
	uint64_t text_address;   /* of a relocatable file's .text, which is all that is looked up in one */
};

bool dwarf_source_present(const struct elf_file *file);

/* NULL on failure. `file` must stay open as long as the source. */
struct dwarf_source *dwarf_source_open(const struct elf_file *file, const struct dwarf_search *search, unsigned jobs,
				       struct error *err);
/*
 * Answers the addresses that have no answer yet. Where only a line is known, as in assembly, the frame has no names.
 * Threads may call this at once with different batches; an answer does not depend on the rest of its batch.
 */
void dwarf_source_resolve(struct dwarf_source *source, struct frame_batch *batch);
/* Once all batches are resolved: what was missing or damaged and what to do, or NULL. Lives as long as the source. */
const char *dwarf_source_problem(const struct dwarf_source *source);
void dwarf_source_close(struct dwarf_source *source);
