/*
 * Names, lines and inline chains from DWARF 2 to 5. Opening reads only the first entry of each unit, to learn which
 * addresses it covers. A batch of addresses is then sorted into units, and each unit that was hit is walked once: its
 * line table gives the innermost line, and its entries the functions and inlined calls around each address.
 */
#pragma once

#include "objects/dwarf/files.h"
#include "objects/dwarf/sections.h"
#include "objects/frames.h"

/*
 * NULL on failure. `object` and the finder's context must outlive the source. `text_address` is where a relocatable
 * file's .text is taken to lie. Takes over the copies in `preloaded`, which is as for debug_sections_load.
 */
struct dwarf_source *dwarf_source_open(const struct object *object, struct dwarf_file_finder finder,
				       uint64_t text_address, struct debug_sections preloaded, unsigned jobs,
				       struct error *err);
/* Has the finder search for the dwz file, if there is one, and reads no DWARF. */
void dwarf_look_for_supplement(const struct object *object, struct dwarf_file_finder finder);
/*
 * Answers the addresses that have no answer yet. Where only a line is known, as in assembly, the frame has no names.
 * Threads may call this at once with different batches; an answer does not depend on the rest of its batch.
 */
void dwarf_source_resolve(struct dwarf_source *source, struct frame_batch *batch);
/* Once all batches are resolved: what was missing or damaged and what to do, or NULL. Lives as long as the source. */
const char *dwarf_source_problem(const struct dwarf_source *source);
void dwarf_source_close(struct dwarf_source *source);
