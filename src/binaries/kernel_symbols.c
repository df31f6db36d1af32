/* Opens the kernel and its modules. Each boot moves them, so addresses count from a symbol or a load address. */
#include <elf.h>

#include "base/build_id.h"
#include "base/os/host.h"
#include "binaries/symbols.h"
#include "objects/dwarf/dwarf.h"
#include "objects/elf/elf_symbols.h"
#include "objects/kallsyms.h"

#define KERNEL_ADVICE "give the recording host's /proc/kallsyms with --kallsyms, or its vmlinux with --binary"

/* A longer kernel mapping reaches to the modules or to the end of memory, and says nothing about the build. */
enum { MAX_KERNEL_SIZE = 256 << 20, MAX_NOTES_SIZE = 1 << 16, PAGE_SIZE_MASK = 0xfff };

struct kallsyms_choice {
	const struct kallsyms *list; /* or NULL */
	enum module_match match;
	char *refusal; /* why there is none, or NULL */
};

static bool is_anchored(const struct module *kernel)
{
	return kernel->anchor && kernel->range.bias;
}

static uint64_t anchor_address(const struct image *image, const struct module *kernel, const struct kallsyms *list)
{
	return text_equal(image_text(image, kernel->anchor), "_stext") ? list->stext : list->text;
}

/* perf ends the kernel's mapping at one of these symbols, depending on its version. */
static bool length_agrees(const struct image *image, const struct module *kernel, const struct kallsyms *list)
{
	uint64_t end = anchor_address(image, kernel, list) + kernel->range.end_offset;
	return is_anchored(kernel) && end && (end == list->etext || end == list->edata);
}

static bool length_disagrees(const struct image *image, const struct module *kernel, const struct kallsyms *list)
{
	return is_anchored(kernel) && kernel->range.end_offset && kernel->range.end_offset < MAX_KERNEL_SIZE &&
	       list->etext && !length_agrees(image, kernel, list);
}

/* Plain addresses mean something only if the kernel lay where the symbols have it. */
static bool starts_at(const struct module *kernel, uint64_t address)
{
	return address && kernel->range.bias + kernel->range.first_offset == address;
}

/* For the caller to free, or NULL. */
static char *read_build_id(const char *notes_path)
{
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

/* Takes `path` if it can be read and shows its addresses. */
static bool choose(const struct image *image, const char *path, enum module_match match, struct kallsyms_choice *choice)
{
	struct error ignored;
	const struct kallsyms *list = kallsyms_files_get(image->context->kallsyms, path, &ignored);
	if (list && list->is_hidden && !choice->refusal)
		choice->refusal = text_format("the addresses in %s are hidden (read it as root, or lower the sysctl "
					      "kernel.kptr_restrict)",
					      path);
	if (!list || list->is_hidden)
		return false;
	choice->list = list;
	choice->match = match;
	return true;
}

static void choose_named(const struct image *image, const struct module *kernel, struct kallsyms_choice *choice)
{
	const char *path = image->context->options->kallsyms;
	if (choose(image, path, MATCH_UNVERIFIED, choice) && kernel && length_disagrees(image, kernel, choice->list))
		*choice = (struct kallsyms_choice){
			.match = MATCH_MISMATCHED,
			.refusal = text_format("%s is of another kernel: its size is not the recorded one", path)};
}

static void choose_cached(const struct image *image, const struct module *kernel, struct kallsyms_choice *choice)
{
	string_list paths = {0};
	file_search_cache_paths(&image->context->search, image_text(image, kernel->build_id), "kallsyms", &paths);
	for (size_t i = 0; i < paths.count && !choice->list; i++)
		choose(image, paths.items[i], MATCH_VERIFIED, choice);
	string_list_deinit(&paths);
}

static void choose_running(const struct image *image, const struct module *kernel, struct kallsyms_choice *choice)
{
	AUTO_FREE char *running_id = read_build_id("/sys/kernel/notes");
	if (kernel->build_id && running_id) {
		const char *recorded_id = image_text(image, kernel->build_id);
		if (build_ids_match(recorded_id, running_id))
			choose(image, "/proc/kallsyms", MATCH_VERIFIED, choice);
		else if (!choice->refusal)
			choice->refusal = text_format("the running kernel has build id %s, but %s was recorded",
						      running_id, recorded_id);
		return;
	}
	AUTO_FREE char *release = host_kernel_release();
	if (!is_anchored(kernel) ||
	    (kernel->kernel_release && !text_equal(image_text(image, kernel->kernel_release), release)))
		return;
	if (choose(image, "/proc/kallsyms", MATCH_UNVERIFIED, choice) &&
	    (anchor_address(image, kernel, choice->list) != kernel->range.bias ||
	     !length_agrees(image, kernel, choice->list)))
		*choice = (struct kallsyms_choice){.refusal = choice->refusal};
}

/* `kernel` is NULL if the recording does not say which it was. */
static struct kallsyms_choice choose_kallsyms(const struct image *image, const struct module *kernel)
{
	struct kallsyms_choice choice = {0};
	if (image->context->options->kallsyms) {
		choose_named(image, kernel, &choice);
	} else if (kernel) {
		choose_cached(image, kernel, &choice);
		if (!choice.list)
			choose_running(image, kernel, &choice);
	}
	return choice;
}

static void resolve_kallsyms(void *state, struct frame_batch *batch)
{
	symbol_table_resolve(state, batch);
}

static void place_at(struct image *image, uint64_t address)
{
	vec_push(&image->segments, (struct segment){0, UINT64_MAX - address, address});
}

static void use_kallsyms(struct image *image, const struct kallsyms *list, const char *part, uint64_t address,
			 enum module_match match)
{
	static const struct symbol_source_ops ops = {.resolve = resolve_kallsyms};
	struct symbol_table *functions = kallsyms_functions(list, part);
	if (!functions)
		return;
	vec_push(&image->sources, (struct symbol_source){&ops, functions, "kallsyms", list->path, false});
	place_at(image, address);
	image->match = match;
}

/* Gives the file with the best symbols, or NULL. */
static const struct elf_file *find_files(struct image *image, text_vec paths)
{
	struct file_request request = {.build_id = image_text(image, image->module->build_id),
				       .paths = paths,
				       .machine = image->module->code.machine,
				       .local_only = image->context->options->host_names_only,
				       .named_only = true};
	file_search_find(&image->context->search, &request, &image->files);
	if (image->files.download_failure)
		image_set_problem(image, "%s, so names or lines may be missing", image->files.download_failure);
	return image->files.debug ? image->files.debug : image->files.binary;
}

static const struct elf_file *find_vmlinux(struct image *image)
{
	AUTO_FREE char *running = host_kernel_release();
	const char *release =
		image->module->kernel_release ? image_text(image, image->module->kernel_release) : running;
	AUTO_FREE char *in_boot = text_format("/boot/vmlinux-%s", release);
	AUTO_FREE char *in_modules = text_format("/lib/modules/%s/vmlinux", release);
	AUTO_FREE char *in_build = text_format("/lib/modules/%s/build/vmlinux", release);
	const char *paths[] = {in_boot, in_modules, in_build, "/boot/vmlinux"};
	return find_files(image, (text_vec){.items = paths, .count = ARRAY_SIZE(paths)});
}

static bool open_vmlinux(struct image *image)
{
	const struct module *kernel = image->module;
	const struct elf_file *file = find_vmlinux(image);
	uint64_t anchor;
	if (!file || !elf_symbol_address(file, kernel->anchor ? image_text(image, kernel->anchor) : "_text", &anchor) ||
	    (!is_anchored(kernel) && !starts_at(kernel, anchor)))
		return false;
	place_at(image, is_anchored(kernel) ? anchor : kernel->range.bias);
	image->match = image->files.match;
	image_add_elf_sources(image);
	return true;
}

/* Another kernel's vmlinux in /boot is nothing unusual; one that the user named is. */
static bool named_file_was_rejected(const struct image *image)
{
	vec_each (path, &image->context->options->binaries)
		if (image->files.match == MATCH_MISMATCHED && text_starts_with(image->files.rejection, *path))
			return true;
	return false;
}

void image_open_kernel(struct image *image)
{
	const struct module *kernel = image->module;
	if ((!image->context->options->host_names_only && open_vmlinux(image)) || image->has_all_names)
		return;
	struct kallsyms_choice choice = choose_kallsyms(image, kernel);
	const struct kallsyms *list = choice.list;
	if (list && is_anchored(kernel) && anchor_address(image, kernel, list))
		use_kallsyms(image, list, "", anchor_address(image, kernel, list), choice.match);
	else if (list && !is_anchored(kernel) &&
		 (image->context->options->kallsyms || starts_at(kernel, list->text) || starts_at(kernel, list->stext)))
		use_kallsyms(image, list, "", kernel->range.bias, choice.match);
	else if (list && is_anchored(kernel))
		image_set_problem(image, "%s lacks %s; " KERNEL_ADVICE, list->path, image_text(image, kernel->anchor));
	else if (list)
		image_set_problem(image, "the recording does not say where the kernel lay; give that boot's "
					 "/proc/kallsyms with --kallsyms");

	if (!image->sources.count) {
		bool named_is_wrong = named_file_was_rejected(image);
		const char *cause = named_is_wrong ? image->files.rejection : choice.refusal;
		image_set_problem(image, "%s; " KERNEL_ADVICE,
				  cause ? cause : "no symbols of the recorded kernel found");
		image->match = named_is_wrong || choice.match == MATCH_MISMATCHED ? MATCH_MISMATCHED : MATCH_NONE;
	}
	module_files_deinit(&image->files);
	free(choice.refusal);
}

/* As kallsyms has it, from "[name]" or a path. */
static char *module_name(const char *path)
{
	const char *start = path_base_name(path);
	start += *start == '[';
	char *name = xstrndup(start, strcspn(start, ".]"));
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

/* A module's code starts on a page, with its first function. 0 if it is not listed. */
static uint64_t load_address(const struct kallsyms *list, const char *name)
{
	const struct symbol_table *functions = list && *name ? kallsyms_functions(list, name) : NULL;
	if (functions)
		vec_each (symbol, &functions->symbols)
			if (symbol->end > symbol->address)
				return symbol->address & ~(uint64_t)PAGE_SIZE_MASK;
	return 0;
}

/* NULL if there is none, or if merged recordings have several. */
static const struct module *only_kernel(const struct profile *profile)
{
	const struct module *found = NULL;
	vec_each (module, &profile->modules) {
		if (module->kind == MODULE_KERNEL && found)
			return NULL;
		if (module->kind == MODULE_KERNEL)
			found = module;
	}
	return found;
}

static void open_listed_module(struct image *image, const char *name)
{
	const struct module *module = image->module;
	AUTO_FREE char *notes = text_format("/sys/module/%s/notes/.note.gnu.build-id", name);
	AUTO_FREE char *loaded_id = module->build_id ? read_build_id(notes) : NULL;
	bool is_loaded = loaded_id && build_ids_match(loaded_id, image_text(image, module->build_id));
	struct kallsyms_choice choice = {0};
	if (is_loaded && choose(image, "/proc/kallsyms", MATCH_VERIFIED, &choice) && choice.list) {
		use_kallsyms(image, choice.list, name, load_address(choice.list, name), MATCH_VERIFIED);
	} else if (!loaded_id || image->context->options->kallsyms) {
		free(choice.refusal);
		choice = choose_kallsyms(image, only_kernel(image->context->profile));
		uint64_t address = load_address(choice.list, name);
		/* The kernel's identity does not vouch for a module that was loaded at another time. */
		if (choice.list && address && (address == module->range.bias || image->context->options->kallsyms))
			use_kallsyms(image, choice.list, name, address, MATCH_UNVERIFIED);
	}
	free(choice.refusal);
}

/* The kernel lays out a module's code in the order of its sections, so only then are offsets those of .text. */
static bool starts_with_text(const struct elf_file *file)
{
	vec_each (section, &file->sections)
		if ((section->flags & SHF_EXECINSTR) && section->size && !text_starts_with(section->name, ".init"))
			return text_equal(section->name, ".text");
	return false;
}

/* A compressed module's debug file is named after the plain one. NULL unless offsets are those of its .text. */
static const struct elf_file *find_module_file(struct image *image)
{
	const char *path = image_text(image, image->module->path);
	const char *suffix = strstr(path_base_name(path), ".ko.");
	AUTO_FREE char *plain = suffix ? xstrndup(path, (size_t)(suffix - path) + strlen(".ko")) : NULL;
	text_vec paths = {0};
	vec_each (recorded, &image->paths)
		vec_push(&paths, *recorded);
	if (plain)
		vec_push(&paths, plain);
	const struct elf_file *file = find_files(image, paths);
	vec_free(&paths);
	return file && file->type == ET_REL && starts_with_text(file) ? file : NULL;
}

/* kallsyms stays behind the DWARF, as it also names the code outside .text. */
static void add_module_lines(struct image *image)
{
	const struct elf_file *file = image->context->options->host_names_only ? NULL : find_module_file(image);
	if (!file || !dwarf_source_present(file))
		return;
	struct symbol_source kallsyms = image->sources.items[0];
	image->sources.items[0] = image_dwarf_source(image, file);
	vec_push(&image->sources, kallsyms);
}

void image_open_kernel_module(struct image *image)
{
	AUTO_FREE char *name = module_name(image_text(image, image->module->path));
	if (!image->has_all_names)
		open_listed_module(image, name);
	if (image->sources.count) {
		add_module_lines(image);
		return;
	}
	const struct elf_file *file = find_module_file(image);
	if (!file && image->has_all_names)
		return;
	image->match = image->files.match;
	if (file) {
		place_at(image, 0);
		image_add_elf_sources(image);
	} else {
		image_set_problem(image, "%s; give the recording host's /proc/kallsyms with --kallsyms",
				  image->match == MATCH_MISMATCHED ? image->files.rejection
								   : "no symbols of this kernel module found");
	}
}
