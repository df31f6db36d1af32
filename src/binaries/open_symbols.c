#include "binaries/open_symbols.h"

#include <elf.h>

#include "binaries/kernel_symbols.h"
#include "binaries/user_symbols.h"
#include "binaries/windows_symbols.h"

typedef void symbols_opener(struct module_symbols *symbols, const struct symbols_request *request);

static symbols_opener *const openers[] = {
	[MODULE_FILE] = symbols_open_file,     [MODULE_VDSO] = symbols_open_vdso,
	[MODULE_KERNEL] = symbols_open_kernel, [MODULE_KERNEL_MODULE] = symbols_open_kernel_module,
	[MODULE_PE] = symbols_open_windows,
};

bool module_may_have_symbols(const struct module *module)
{
	return module->kind < ARRAY_SIZE(openers) && openers[module->kind];
}

static bool has_pseudo_probes(const struct elf_file *file)
{
	return file && (elf_file_section(file, ".pseudo_probe") || elf_file_section(file, ".pseudo_probe_desc"));
}

static enum file_id_kind file_id_of(const struct elf_file *file)
{
	vec_each (segment, &file->segments) {
		struct cursor notes = cursor_range(file->bytes, segment->offset, segment->file_size);
		AUTO_FREE char *id = segment->type == PT_NOTE ? elf_notes_build_id(notes) : NULL;
		if (id)
			return FILE_ID_FOR_ALL;
	}
	vec_each (section, &file->sections) {
		AUTO_FREE char *id = section->type == SHT_NOTE ? elf_notes_build_id(section->data) : NULL;
		if (id)
			return elf_file_is_debug_only(file) ? FILE_ID_UNKNOWN : FILE_ID_FOR_PERF;
	}
	return FILE_ID_NONE;
}

void symbols_open(struct module_symbols *symbols, const struct symbols_request *request)
{
	openers[request->module->kind](symbols, request);
	const struct elf_file *file = symbols->files.binary ? symbols->files.binary : symbols->files.debug;
	symbols->has_pseudo_probes =
		has_pseudo_probes(symbols->files.binary) || has_pseudo_probes(symbols->files.debug);
	symbols->file_id = file ? file_id_of(file) : FILE_ID_UNKNOWN;
	if (file)
		symbols_note_file(symbols, file->build_id, file->machine);
}
