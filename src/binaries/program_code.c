#include "binaries/program_code.h"

#include "binaries/windows_symbols.h"
#include "objects/code/flow_graph.h"
#include "objects/elf/elf_functions.h"
#include "objects/elf/elf_object.h"
#include "objects/pe/pe_functions.h"
#include "objects/pe/pe_object.h"

static bool check_machine(const struct object *object, struct error *err)
{
	return (flow_graph_knows_machine(object->machine) && object->is_64_bit) ||
	       error_set(err, ERR_UNSUPPORTED, "%s is neither x86-64 nor arm64 code", object->path);
}

static bool open_elf(struct program_code *code, const struct profile *profile, const struct module *module,
		     const text_vec *paths, struct error *err)
{
	struct elf_files files = binary_find_elf(code->binary, profile, module, paths,
						 (struct elf_needs){.download_binary = true, .download_debug = true});
	if (!files.binary && files.rejection)
		return error_set(err, ERR_NOT_FOUND, "%s; name the recorded build with --binary", files.rejection);
	if (!files.binary)
		return error_set(err, ERR_NOT_FOUND, "%s was not found; name it with --binary", paths->items[0]);
	code->object = object_of_elf(files.binary);
	if (!check_machine(code->object, err))
		return false;
	layout_find(module, files.binary, files.debug, &code->segments);
	if (!code->segments.count)
		return error_set(err, ERR_UNSUPPORTED, "%s has no code segment", files.binary->path);
	code->has_lines = elf_file_has_dwarf(files.binary) || (files.debug && elf_file_has_dwarf(files.debug));
	elf_functions_read(&code->functions, code->object, files.binary, files.debug);
	return true;
}

static void add_pdb_symbol(void *context, const struct windows_symbol *symbol)
{
	struct symbol_table *table = context;
	if (symbol->is_code)
		vec_push(&table->symbols, (struct symbol){.address = symbol->rva,
							  .end = UINT32_MAX,
							  .name = arena_strdup(&table->names, symbol->name),
							  .binding = symbol->is_public ? SYMBOL_GLOBAL : SYMBOL_LOCAL,
							  .is_open_ended = true});
}

static bool open_image(struct program_code *code, const struct windows_files *files, const struct pe_file *image,
		       struct error *err)
{
	code->object = object_of_pe(image);
	if (!check_machine(code->object, err))
		return false;
	vec_push(&code->segments, (struct segment){0, image->image_size, image->preferred_base});
	code->has_lines = files->pdb || object_section(code->object, ".debug_info") ||
			  object_section(code->object, ".zdebug_info");
	struct symbol_table symbols = {0};
	if (files->pdb)
		windows_each_symbol(files, add_pdb_symbol, &symbols);
	pe_functions_read(&code->functions, code->object, image, &symbols);
	return true;
}

static bool open_windows(struct program_code *code, const struct profile *profile, const struct module *module,
			 const text_vec *paths, struct error *err)
{
	const struct windows_files *files = binary_find_windows(code->binary, profile, module, paths);
	if (files->match == MATCH_NONE && !module->from_recording) /* it was taken for Windows' by its name alone */
		return open_elf(code, profile, module, paths, err);
	if (!files->image && files->pdb)
		code->own_image = binary_find_image_of_pdb(code->binary, profile, module, paths);
	const struct pe_file *image = files->image ? files->image : code->own_image;
	if (!image)
		return error_set(err, ERR_NOT_FOUND, "the recorded build of %s was not found; name it with --binary",
				 paths->items[0]);
	return open_image(code, files, image, err);
}

static void add_paths(text_vec *paths, const struct profile *profile, const struct module *module)
{
	vec_push(paths, profile_text(profile, module->path));
	if (module->host.other_path)
		vec_push(paths, profile_text(profile, module->host.other_path));
}

bool program_code_open(struct program_code *code, struct binaries *binaries, const struct profile *profile,
		       const struct module *module, struct error *err)
{
	*code = (struct program_code){.binary = binaries_hold(binaries, profile, module)};
	text_vec paths = {0};
	add_paths(&paths, profile, module);
	vec_each (copy, &profile->modules)
		if (copy != module && module->build_id && copy->build_id == module->build_id)
			add_paths(&paths, profile, copy);
	bool ok = module->kind == MODULE_PE ? open_windows(code, profile, module, &paths, err)
					    : open_elf(code, profile, module, &paths, err);
	vec_free(&paths);
	return ok;
}

void program_code_close(struct program_code *code)
{
	function_map_deinit(&code->functions);
	vec_free(&code->segments);
	object_close(code->object);
	pe_file_close(code->own_image);
	if (code->binary)
		binary_release(code->binary);
	*code = (struct program_code){0};
}

uint64_t program_code_offset(const struct program_code *code, uint64_t address)
{
	vec_each (segment, &code->segments)
		if (address - segment->address < segment->size)
			return address - segment->address + segment->offset;
	return NO_OFFSET;
}
