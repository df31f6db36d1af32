#include "objects/pe/pe_object.h"

#define SECTION_WRITE 0x80000000U

enum { SECTION_DISCARDABLE = 0x02000000 };

struct object *object_of_pe(const struct pe_file *file)
{
	struct object *object = xmalloc(sizeof *object);
	*object = (struct object){.format = OBJECT_PE,
				  .path = file->path,
				  .build_id = file->build_id,
				  .bytes = cursor_over(file->mapping.data, file->mapping.size),
				  .mapping = &file->mapping,
				  .machine = file->machine,
				  .is_64_bit = file->is_64_bit,
				  .file = (void *)file};
	uint64_t total = 0; /* bounds a search of the segments, should sections overlap */
	vec_each (section, &file->sections) {
		uint64_t address = file->preferred_base + section->rva;
		vec_push(&object->sections, (struct object_section){.name = section->name,
								    .address = address,
								    .size = section->virtual_size,
								    .data = section->data,
								    .is_code = section->flags & PE_SECTION_EXECUTE});
		total += section->data.size;
		if (!(section->flags & SECTION_DISCARDABLE) && total <= file->mapping.size)
			vec_push(&object->segments,
				 (struct object_segment){address, section->data, section->flags & SECTION_WRITE});
	}
	return object;
}
