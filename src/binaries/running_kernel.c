#include "binaries/running_kernel.h"

#include "locate/elf_paths.h"
#include "objects/elf/elf_file.h"

char *running_kernel_build_id(const char *module)
{
	enum { MAX_NOTES_SIZE = 1 << 16 };
	AUTO_FREE char *notes_path = running_kernel_notes_path(module);
	struct error ignored;
	byte_vec notes = {0};
	char *id = NULL;
	if (file_read_all(notes_path, MAX_NOTES_SIZE, &notes, &ignored)) {
		struct cursor content = cursor_over(notes.items, notes.count);
		content.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
		id = elf_notes_build_id(content);
	}
	vec_free(&notes);
	return id;
}
