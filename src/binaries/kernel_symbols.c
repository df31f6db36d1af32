#include "binaries/kernel_symbols.h"

#include <elf.h>

#include "base/os/host.h"
#include "binaries/elf_sources.h"
#include "binaries/kallsyms_choice.h"
#include "locate/elf_paths.h"
#include "objects/elf/elf_symbols.h"

#define KERNEL_ADVICE "give the recording host's /proc/kallsyms with --kallsyms, or its vmlinux with --binary"

enum { PAGE_SIZE_MASK = 0xfff };

static void resolve_kallsyms(void *state, struct frame_batch *batch)
{
	symbol_table_resolve(state, batch);
}

static void place_at(struct module_symbols *symbols, uint64_t address)
{
	vec_push(&symbols->segments, (struct segment){0, UINT64_MAX - address, address});
}

static void use_kallsyms(struct module_symbols *symbols, const struct kallsyms *list, const char *part,
			 uint64_t address, enum module_match match)
{
	static const struct symbol_source_ops ops = {.resolve = resolve_kallsyms};
	struct symbol_table *functions = kallsyms_functions(list, part);
	if (!functions)
		return;
	vec_push(&symbols->sources, (struct symbol_source){&ops, functions, "kallsyms", list->path, false});
	place_at(symbols, address);
	symbols->match = match;
}

/* Plain addresses mean something only if the kernel lay where the symbols have it. */
static bool starts_at(const struct module *kernel, uint64_t address)
{
	return address && kernel->range.bias + kernel->range.first_offset == address;
}

/* Gives the file with the best symbols, or NULL. */
static const struct elf_file *find_files(struct module_symbols *symbols, const struct symbols_request *request,
					 const string_list *paths)
{
	bool may_download = !request->host_names_only;
	text_vec recorded = {.items = (const char **)paths->items, .count = paths->count};
	symbols->files =
		binary_find_elf(request->binary, request->profile, request->module, &recorded,
				(struct elf_needs){.download_binary = may_download, .download_debug = may_download});
	if (symbols->files.download_failure)
		symbols_set_problem(symbols, "%s, so names or lines may be missing", symbols->files.download_failure);
	return symbols->files.debug ? symbols->files.debug : symbols->files.binary;
}

static const struct elf_file *find_vmlinux(struct module_symbols *symbols, const struct symbols_request *request)
{
	AUTO_FREE char *running = host_kernel_release();
	string_id release = request->module->kernel_release;
	string_list paths = {0};
	vmlinux_paths(release ? request_text(request, release) : running, &paths);
	const struct elf_file *file = find_files(symbols, request, &paths);
	string_list_deinit(&paths);
	return file;
}

static bool open_vmlinux(struct module_symbols *symbols, const struct symbols_request *request)
{
	const struct module *kernel = request->module;
	const struct elf_file *file = find_vmlinux(symbols, request);
	uint64_t anchor;
	if (!file ||
	    !elf_symbol_address(file, kernel->anchor ? request_text(request, kernel->anchor) : "_text", &anchor))
		return false;
	if (!kernel_is_anchored(kernel) && !starts_at(kernel, anchor))
		return false;
	place_at(symbols, kernel_is_anchored(kernel) ? anchor : kernel->range.bias);
	symbols->match = symbols->files.match;
	symbols_add_elf_sources(symbols, false);
	return true;
}

static void open_listed_kernel(struct module_symbols *symbols, const struct symbols_request *request,
			       const struct kallsyms *list, enum module_match match)
{
	const struct module *kernel = request->module;
	if (kernel_is_anchored(kernel)) {
		uint64_t anchor = kernel_anchor_address(request, kernel, list);
		if (anchor)
			use_kallsyms(symbols, list, "", anchor, match);
		else
			symbols_set_problem(symbols, "%s lacks %s; " KERNEL_ADVICE, list->path,
					    request_text(request, kernel->anchor));
	} else if (binaries_named_kallsyms(request->binaries) || starts_at(kernel, list->text) ||
		   starts_at(kernel, list->stext)) {
		use_kallsyms(symbols, list, "", kernel->range.bias, match);
	} else {
		symbols_set_problem(symbols, "the recording does not say where the kernel lay; give that boot's "
					     "/proc/kallsyms with --kallsyms");
	}
}

static void explain_missing_kernel(struct module_symbols *symbols, const struct kallsyms_choice *choice)
{
	/* Another kernel's vmlinux in /boot is nothing unusual; one that the user named is. */
	bool named_is_wrong = symbols->files.match == MATCH_MISMATCHED && symbols->files.is_rejection_of_named;
	const char *cause = named_is_wrong ? symbols->files.rejection : choice->refusal;
	symbols_set_problem(symbols, "%s; " KERNEL_ADVICE, cause ? cause : "no symbols of the recorded kernel found");
	symbols->match = named_is_wrong || choice->match == MATCH_MISMATCHED ? MATCH_MISMATCHED : MATCH_NONE;
}

void symbols_open_kernel(struct module_symbols *symbols, const struct symbols_request *request)
{
	if ((!request->host_names_only && open_vmlinux(symbols, request)) || request->has_all_names)
		return;
	struct kallsyms_choice choice = kallsyms_choose(request, request->module);
	if (choice.list)
		open_listed_kernel(symbols, request, choice.list, choice.match);
	if (!symbols->sources.count)
		explain_missing_kernel(symbols, &choice);
	symbols->files = (struct elf_files){0};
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

static void open_listed_module(struct module_symbols *symbols, const struct symbols_request *request)
{
	AUTO_FREE char *name = module_name(request_text(request, request->module->path));
	struct kallsyms_choice choice = kallsyms_choose_for_module(request, name);
	uint64_t address = load_address(choice.list, name);
	bool is_same_load = address == request->module->range.bias || binaries_named_kallsyms(request->binaries);
	if (choice.list && (choice.match == MATCH_VERIFIED || (address && is_same_load)))
		use_kallsyms(symbols, choice.list, name, address, choice.match);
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
static const struct elf_file *find_module_file(struct module_symbols *symbols, const struct symbols_request *request)
{
	const char *path = request_text(request, request->module->path);
	const char *suffix = strstr(path_base_name(path), ".ko.");
	string_list paths = {0};
	vec_each (recorded, &request->paths)
		vec_push(&paths, xstrdup(*recorded));
	if (suffix)
		vec_push(&paths, xstrndup(path, (size_t)(suffix - path) + strlen(".ko")));
	const struct elf_file *file = find_files(symbols, request, &paths);
	string_list_deinit(&paths);
	return file && file->type == ET_REL && starts_with_text(file) ? file : NULL;
}

/* kallsyms stays behind the DWARF, as it also names the code outside .text. */
static void add_module_lines(struct module_symbols *symbols, const struct symbols_request *request)
{
	const struct elf_file *file = request->host_names_only ? NULL : find_module_file(symbols, request);
	if (!file || !elf_file_has_dwarf(file))
		return;
	struct symbol_source kallsyms = symbols->sources.items[0];
	symbols->sources.items[0] = symbols_elf_dwarf(symbols, file);
	vec_push(&symbols->sources, kallsyms);
}

void symbols_open_kernel_module(struct module_symbols *symbols, const struct symbols_request *request)
{
	if (!request->has_all_names)
		open_listed_module(symbols, request);
	if (symbols->sources.count) {
		add_module_lines(symbols, request);
		return;
	}
	const struct elf_file *file = find_module_file(symbols, request);
	if (!file && request->has_all_names)
		return;
	symbols->match = symbols->files.match;
	if (file) {
		place_at(symbols, 0);
		symbols_add_elf_sources(symbols, request->host_names_only);
	} else {
		symbols_set_problem(symbols, "%s; give the recording host's /proc/kallsyms with --kallsyms",
				    symbols->match == MATCH_MISMATCHED ? symbols->files.rejection
								       : "no symbols of this kernel module found");
	}
}
