#include "binaries/mapping_check.h"

#include <elf.h>

enum { SMALLEST_PAGE = 4096, LARGEST_PAGE = 256 << 10, HUGE_PAGE = 2 << 20 };

uint64_t mapping_end_of(const struct profile *profile, const struct module *module)
{
	uint64_t end = module->range.end_offset;
	/* An inode shows that the kernel described the mapping, and not some tool. */
	if (module->kind != MODULE_FILE || module->build_id || !module->host.inode || end % SMALLEST_PAGE)
		return 0;
	/* A program that moves its code to huge pages leaves only the part before them mapped from the file. */
	if ((module->range.bias + end) % HUGE_PAGE == 0)
		return 0;
	vec_each (location, &profile->locations) /* a stray frame widens the range */
		if (location->offset == end - 1 && location->module != NO_ID &&
		    profile->modules.items[location->module].path == module->path)
			return 0;
	return end;
}

static uint64_t page_end(uint64_t offset, uint64_t page)
{
	return (offset + page - 1) / page * page;
}

static bool fits_pages(const struct elf_file *file, uint64_t end, uint64_t page)
{
	const struct elf_segment *first = NULL;
	uint64_t image_end = 0;
	vec_each (segment, &file->segments) {
		if (segment->type != PT_LOAD)
			continue;
		/* Not only code: under READ_IMPLIES_EXEC every segment is executable. */
		if (end == page_end(segment->offset + segment->file_size, page))
			return true;
		/* A program may make part of its data executable. */
		if (segment->flags & PF_W && end > segment->offset && end - segment->offset < segment->file_size)
			return true;
		first = first ? first : segment;
		image_end = segment->address + segment->memory_size - first->address + first->offset;
	}
	/* A loader reserves the whole image by mapping the first segment at that length. */
	return end == page_end(image_end, page) || end == page_end(file->bytes.size, page);
}

bool mapping_end_fits(const struct elf_file *file, uint64_t end)
{
	if (!end || elf_file_is_debug_only(file))
		return true;
	bool has_small_pages = file->machine == EM_X86_64 || file->machine == EM_386;
	for (uint64_t page = SMALLEST_PAGE; page <= (has_small_pages ? SMALLEST_PAGE : LARGEST_PAGE); page *= 2)
		if (fits_pages(file, end, page))
			return true;
	return false;
}
