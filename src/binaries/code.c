#include "binaries/code.h"

#include "objects/dwarf/cfi.h"
#include "objects/elf/elf_object.h"
#include "objects/go/program.h"
#include "objects/pe/pe_object.h"

struct binary_code *binary_code_create(uint32_t number, bool is_vdso)
{
	struct binary_code *code = xmalloc(sizeof *code);
	*code = (struct binary_code){.number = number, .is_vdso = is_vdso};
	return code;
}

void binary_code_open(struct binary_code *code, const struct module *module, const struct elf_file *elf)
{
	struct error ignored; /* the symbolizer reports tables that cannot be read */
	code->elf = elf;
	code->object = object_of_elf(elf);
	code->has_go_code = go_is_linker_of(code->object);
	code->go = go_table_of(code->object, &ignored);
	layout_find(module, elf, NULL, &code->segments);
}

/* Code built without unwind tables leaves .eh_frame nearly empty, and stripping takes .debug_frame away. */
bool binary_code_needs_debug_file(const struct binary_code *code)
{
	enum { START_UP_CODE_SIZE = 256, CODE_PER_FRAME_BYTE = 100 };
	const struct object_section *text = object_section(code->object, ".text");
	if (code->go || !text || object_section(code->object, ".debug_frame"))
		return false;
	const struct object_section *frames = object_section(code->object, ".eh_frame");
	return !frames || frames->size < START_UP_CODE_SIZE + text->size / CODE_PER_FRAME_BYTE;
}

void binary_code_open_cfi(struct binary_code *code, const struct elf_file *debug)
{
	/* Go's tables describe all of a program that has no C in it. */
	if (code->go && !object_section(code->object, ".eh_frame"))
		return;
	struct object *debug_object = debug ? object_of_elf(debug) : NULL;
	code->cfi = cfi_open(code->object, debug_object);
	object_close(debug_object);
}

/* Go keeps no frame pointer on this machine, so there is no chain to repair. */
void binary_code_open_x86(struct binary_code *code, bool was_found)
{
	struct object *object = was_found ? object_of_pe(code->x86.image) : NULL;
	bool is_usable = object && !go_is_linker_of(object);
	object_close(object);
	if (is_usable)
		vec_push(&code->segments, (struct segment){.size = code->x86.image->image_size});
	else
		windows_files_deinit(&code->x86);
}

void binary_code_destroy(struct binary_code *code)
{
	if (!code)
		return;
	if (code->go)
		go_table_close(code->go);
	cfi_close(code->cfi);
	object_close(code->object);
	windows_files_deinit(&code->x86);
	vec_free(&code->segments);
	free(code);
}

static const struct segment *segment_at(const struct binary_code *code, uint64_t address)
{
	vec_each (segment, &code->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

uint64_t binary_code_offset(const struct binary_code *code, uint64_t address)
{
	const struct segment *segment = segment_at(code, address);
	return segment ? address - segment->address + segment->offset : NO_OFFSET;
}

struct cursor binary_code_bytes(const struct binary_code *code, uint64_t address)
{
	const struct segment *segment = segment_at(code, address);
	if (!segment || !code->object)
		return cursor_over(NULL, 0);
	uint64_t skipped = address - segment->address;
	return cursor_range(code->object->bytes, segment->offset + skipped, segment->size - skipped);
}

void binary_code_release_pages(const struct binary_code *code)
{
	if (code->elf)
		file_release_pages(&code->elf->mapping);
}
