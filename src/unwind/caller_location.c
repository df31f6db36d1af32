#include "unwind/caller_location.h"

/* It has no address, so that nobody later symbolizes it into a line. */
static uint32_t location_without_address(struct profile *profile, uint32_t module, const struct line *lines,
					 size_t count)
{
	return profile_add_location(
		profile, (struct location){NO_OFFSET, module, profile_add_lines(profile, lines, count), false});
}

static uint32_t go_location(struct profile *profile, uint32_t module, const struct go_table *go,
			    const struct found_caller *caller)
{
	AUTO_FREE struct source_frame *frames = xreallocarray(NULL, MAX_INLINE_DEPTH, sizeof *frames);
	size_t end = go_table_frames(go, caller->address, frames, MAX_INLINE_DEPTH), count = 0;
	struct line lines[MAX_INLINE_DEPTH];
	for (const struct source_frame *frame = frames + caller->first_frame; frame < frames + end; frame++, count++) {
		struct function function = {.start_line = frame->start_line, .is_go_wrapper = frame->is_go_wrapper};
		function.name = function.system_name = profile_intern(profile, frame->linkage_name);
		function.filename = profile_intern(profile, frame->file);
		lines[count] = (struct line){.function = profile_add_function(profile, function),
					     .line = count ? frame->line : 0};
	}
	return location_without_address(profile, module, lines, count);
}

static bool find_names(const struct functions *functions, uint64_t entry, struct pdb_frame *names)
{
	if (functions->x86)
		return x86_functions_name(functions->x86, entry, names);
	const struct symbol *symbol = symbol_table_find(&functions->symbols, entry);
	*names = (struct pdb_frame){.linker_name = symbol ? symbol->name : NULL};
	return symbol;
}

static uint32_t symbol_location(struct profile *profile, uint32_t module, const struct pdb_frame *names,
				char *(*demangle)(const char *name))
{
	const char *system_name = names->linker_name ? names->linker_name : names->name;
	AUTO_FREE char *demangled = demangle && !names->name ? demangle(system_name) : NULL;
	const char *shown = names->name ? names->name : demangled;
	struct function function = {.system_name = profile_intern(profile, system_name)};
	function.name = shown ? profile_intern(profile, shown) : function.system_name;
	return location_without_address(profile, module,
					&(struct line){.function = profile_add_function(profile, function)}, 1);
}

uint32_t caller_location(struct profile *profile, uint32_t module, const struct functions *functions,
			 const struct found_caller *caller, char *(*demangle)(const char *name))
{
	struct pdb_frame names;
	switch (caller->kind) {
	case CALLER_AT_SITE:
		return profile_add_location(
			profile, (struct location){.module = module,
						   .offset = binary_code_offset(functions->file, caller->address)});
	case CALLER_IN_FUNCTION:
		return find_names(functions, caller->address, &names)
			       ? symbol_location(profile, module, &names, demangle)
			       : NO_ID;
	case CALLER_IN_GO_FRAMES:
		return go_location(profile, module, functions->file->go, caller);
	default:
		return NO_ID;
	}
}
