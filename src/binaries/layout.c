#include "binaries/layout.h"

#include <elf.h>

enum { MAX_CODE_SEGMENTS = 256 };

static bool is_code(const struct elf_segment *segment)
{
	return segment->type == PT_LOAD && (segment->flags & PF_X);
}

static const struct elf_segment *only_code_segment(const struct elf_file *file)
{
	const struct elf_segment *found = NULL;
	vec_each (segment, &file->segments) {
		if (is_code(segment) && found)
			return NULL;
		if (is_code(segment))
			found = segment;
	}
	return found;
}

/*
 * A debug file has the code's address and size but not its offset. If the mapped range is as long as the code's pages,
 * it was those pages. The page size is unknown, so all that fit must agree.
 */
static bool infer_offset(const struct module *module, const struct elf_file *debug, const struct elf_segment *code,
			 uint64_t *offset)
{
	if (debug->type == ET_EXEC) { /* it ran at its link address */
		*offset = code->address - module->range.bias;
		return true;
	}
	*offset = 0;
	if (code->address == 0) /* the segment that starts the file */
		return true;
	bool found = false;
	bool has_small_pages = debug->machine == EM_X86_64 || debug->machine == EM_386;
	for (uint64_t page = 4096; page <= (has_small_pages ? 4096 : 65536); page *= 4) {
		uint64_t lead = code->address % page;
		uint64_t length = (lead + code->memory_size + page - 1) / page * page;
		if (module->range.first_offset % page ||
		    module->range.end_offset - module->range.first_offset != length)
			continue;
		if (found && *offset != module->range.first_offset + lead)
			return false;
		*offset = module->range.first_offset + lead;
		found = true;
	}
	return found;
}

void layout_find(const struct module *module, const struct elf_file *binary, const struct elf_file *debug,
		 segment_vec *segments)
{
	if (binary) {
		/* Some profiles have a mapping of all memory, whose offsets are then the addresses. */
		bool is_plain = binary->type == ET_EXEC && !module->range.bias && !module->range.first_offset;
		vec_each (code, &binary->segments)
			if (is_code(code) && segments->count < MAX_CODE_SEGMENTS)
				vec_push(segments, (struct segment){is_plain ? code->address : code->offset,
								    code->file_size, code->address});
	} else if (module->code.segment_count) {
		vec_append(segments, module->code.segments, module->code.segment_count);
	} else if (debug) {
		const struct elf_segment *code = only_code_segment(debug);
		uint64_t offset;
		if (code && infer_offset(module, debug, code, &offset))
			vec_push(segments, (struct segment){offset, code->memory_size, code->address});
	}
}

bool layout_address(const segment_vec *segments, uint64_t offset, uint64_t *address)
{
	vec_each (segment, segments) {
		if (offset >= segment->offset && offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}
