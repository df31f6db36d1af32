#include "binaries/code.h"

#include <inttypes.h>

#include "base/os/thread.h"
#include "binaries/symbols.h"
#include "objects/dwarf/cfi.h"
#include "objects/go/elf.h"

bool code_files_init(struct code_files *files, const struct symbolize_options *options, struct error *err)
{
	*files = (struct code_files){0};
	mutex_init(&files->lock);
	return file_search_init(&files->search, options, err);
}

void code_files_deinit(struct code_files *files)
{
	vec_each (file, &files->list) {
		if ((*file)->go)
			go_table_close((*file)->go);
		cfi_close((*file)->cfi);
		module_files_deinit(&(*file)->files);
		vec_free(&(*file)->segments);
		free(*file);
	}
	vec_free(&files->list);
	intern_table_deinit(&files->identities);
	file_search_deinit(&files->search);
	mutex_deinit(&files->lock);
}

/* Code built without unwind tables leaves .eh_frame nearly empty, and stripping takes .debug_frame away. */
static bool may_need_debug_frame(const struct elf_file *binary)
{
	enum { START_UP_CODE_SIZE = 256, CODE_PER_FRAME_BYTE = 100 };
	const struct elf_section *frames = elf_file_section(binary, ".eh_frame"),
				 *code = elf_file_section(binary, ".text");
	return !elf_file_section(binary, ".debug_frame") && code &&
	       (!frames || frames->size < START_UP_CODE_SIZE + code->size / CODE_PER_FRAME_BYTE);
}

/* The symbolizer looks for the same files, and reports what is wrong with them. */
static void load(const struct file_search *search, const struct profile *profile, const struct module *module,
		 struct binary_code *file)
{
	if (module->kind != MODULE_FILE && module->kind != MODULE_VDSO)
		return;
	struct file_request request = file_request_for(profile, module);
	request.binary_only = true;
	request.named_only = module->kind == MODULE_VDSO;
	vec_push(&request.paths, profile_text(profile, module->path));
	if (module->host.other_path)
		vec_push(&request.paths, profile_text(profile, module->host.other_path));
	file_search_find(search, &request, &file->files);
	if (!file->files.binary && module->kind == MODULE_VDSO)
		file->files.binary = own_vdso_for(profile, module);
	struct error ignored;
	file->go = file->files.binary ? go_table_open_elf(file->files.binary, &ignored) : NULL;
	if (file->files.binary && !file->go && module->kind == MODULE_FILE &&
	    may_need_debug_frame(file->files.binary)) {
		module_files_deinit(&file->files);
		request.binary_only = false;
		file_search_find(search, &request, &file->files);
	}
	vec_free(&request.paths);
	if (!file->files.binary)
		return;
	file->elf = file->files.binary;
	file->has_go_code = elf_file_is_go(file->files.binary);
	layout_find(module, &file->files, &file->segments);
	if (!file->go || elf_file_section(file->files.binary, ".eh_frame"))
		file->cfi = cfi_open(file->files.binary, file->files.debug);
}

const struct binary_code *code_files_open(struct code_files *files, const struct profile *profile,
					  const struct module *module)
{
	AUTO_FREE char *identity =
		text_format("%d %s %" PRIu64 " %" PRIu64 " %s", module->kind, profile_text(profile, module->build_id),
			    module->host.inode, module->host.generation, profile_text(profile, module->path));
	mutex_lock(&files->lock);
	uint32_t number = intern_text(&files->identities, identity);
	if (number >= files->list.count) {
		struct binary_code *file = xcalloc(1, sizeof *file);
		file->number = number;
		file->is_vdso = module->kind == MODULE_VDSO;
		load(&files->search, profile, module, file);
		vec_push(&files->list, file);
	}
	const struct binary_code *file = files->list.items[number];
	mutex_unlock(&files->lock);
	return file;
}

static const struct segment *segment_at(const struct binary_code *file, uint64_t address)
{
	vec_each (segment, &file->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

uint64_t binary_code_offset(const struct binary_code *file, uint64_t address)
{
	const struct segment *segment = segment_at(file, address);
	return segment ? address - segment->address + segment->offset : NO_OFFSET;
}

struct cursor binary_code_bytes(const struct binary_code *file, uint64_t address)
{
	const struct segment *segment = segment_at(file, address);
	if (!segment)
		return cursor_over(NULL, 0);
	uint64_t skipped = address - segment->address;
	return cursor_range(file->files.binary->bytes, segment->offset + skipped, segment->size - skipped);
}
