#include "binaries/kallsyms_choice.h"

#include "base/build_id.h"
#include "base/os/host.h"
#include "binaries/running_kernel.h"
#include "locate/elf_paths.h"

/* A longer kernel mapping reaches to the modules or to the end of memory, and says nothing about the build. */
enum { MAX_KERNEL_SIZE = 256 << 20 };

bool kernel_is_anchored(const struct module *kernel)
{
	return kernel->anchor && kernel->range.bias;
}

uint64_t kernel_anchor_address(const struct symbols_request *request, const struct module *kernel,
			       const struct kallsyms *list)
{
	return text_equal(request_text(request, kernel->anchor), "_stext") ? list->stext : list->text;
}

/* perf ends the kernel's mapping at one of these symbols, depending on its version. */
static bool length_agrees(const struct symbols_request *request, const struct module *kernel,
			  const struct kallsyms *list)
{
	uint64_t end = kernel_anchor_address(request, kernel, list) + kernel->range.end_offset;
	return kernel_is_anchored(kernel) && end && (end == list->etext || end == list->edata);
}

static bool length_disagrees(const struct symbols_request *request, const struct module *kernel,
			     const struct kallsyms *list)
{
	return kernel_is_anchored(kernel) && kernel->range.end_offset && kernel->range.end_offset < MAX_KERNEL_SIZE &&
	       list->etext && !length_agrees(request, kernel, list);
}

/* Takes `path` if it can be read and shows its addresses. */
static bool choose(const struct symbols_request *request, const char *path, enum module_match match,
		   struct kallsyms_choice *choice)
{
	const struct kallsyms *list = binaries_kallsyms(request->binaries, path);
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

static void choose_named(const struct symbols_request *request, const struct module *kernel,
			 struct kallsyms_choice *choice)
{
	const char *path = binaries_named_kallsyms(request->binaries);
	if (choose(request, path, MATCH_UNVERIFIED, choice) && kernel &&
	    length_disagrees(request, kernel, choice->list))
		*choice = (struct kallsyms_choice){
			.match = MATCH_MISMATCHED,
			.refusal = text_format("%s is of another kernel: its size is not the recorded one", path)};
}

struct cached_list {
	const struct symbols_request *request;
	struct kallsyms_choice *choice;
};

static bool accept_cached(void *context, const char *path)
{
	const struct cached_list *cached = context;
	return choose(cached->request, path, MATCH_VERIFIED, cached->choice);
}

static void choose_cached(const struct symbols_request *request, const struct module *kernel,
			  struct kallsyms_choice *choice)
{
	struct search search = {.accept = accept_cached, .context = &(struct cached_list){request, choice}};
	locate_in_perf_cache(binaries_locator(request->binaries), request_text(request, kernel->build_id), "kallsyms",
			     &search);
}

static void choose_running(const struct symbols_request *request, const struct module *kernel,
			   struct kallsyms_choice *choice)
{
	AUTO_FREE char *running_id = running_kernel_build_id(NULL);
	if (kernel->build_id && running_id) {
		const char *recorded_id = request_text(request, kernel->build_id);
		if (build_id_matches(BUILD_ID_ELF, recorded_id, running_id))
			choose(request, RUNNING_KALLSYMS, MATCH_VERIFIED, choice);
		else if (!choice->refusal)
			choice->refusal = text_format("the running kernel has build id %s, but %s was recorded",
						      running_id, recorded_id);
		return;
	}
	AUTO_FREE char *release = host_kernel_release();
	if (!kernel_is_anchored(kernel) ||
	    (kernel->kernel_release && !text_equal(request_text(request, kernel->kernel_release), release)))
		return;
	if (choose(request, RUNNING_KALLSYMS, MATCH_UNVERIFIED, choice) &&
	    (kernel_anchor_address(request, kernel, choice->list) != kernel->range.bias ||
	     !length_agrees(request, kernel, choice->list)))
		*choice = (struct kallsyms_choice){.refusal = choice->refusal};
}

struct archived_list {
	const struct symbols_request *request;
	const struct module *kernel;
	bool needs_same_boot;
	struct kallsyms_choice *choice;
};

static bool accept_archived(void *context, const char *path)
{
	const struct archived_list *a = context;
	const struct kallsyms *list = binaries_kallsyms(a->request->binaries, path);
	if (!list || list->is_hidden)
		return choose(a->request, path, MATCH_UNVERIFIED, a->choice);
	bool fits = a->needs_same_boot
			    ? kernel_is_anchored(a->kernel) && !length_disagrees(a->request, a->kernel, list) &&
				      kernel_anchor_address(a->request, a->kernel, list) == a->kernel->range.bias
			    : length_agrees(a->request, a->kernel, list);
	if (!fits && !a->needs_same_boot) {
		free(a->choice->refusal);
		a->choice->refusal = text_format("%s has neither the recorded kernel's address nor its size", path);
	}
	return fits && choose(a->request, path, MATCH_UNVERIFIED, a->choice);
}

/* An archive may hold the lists of several machines. One with the recorded address goes before one with the size. */
static void choose_archived(const struct symbols_request *request, const struct module *kernel,
			    struct kallsyms_choice *choice)
{
	struct archived_list wanted = {request, kernel, true, choice};
	struct search search = {.accept = accept_archived, .context = &wanted};
	locate_archived_kallsyms(&binaries_locator(request->binaries)->archived, &search);
	wanted.needs_same_boot = false;
	locate_archived_kallsyms(&binaries_locator(request->binaries)->archived, &search);
}

struct kallsyms_choice kallsyms_choose(const struct symbols_request *request, const struct module *kernel)
{
	struct kallsyms_choice choice = {0};
	if (binaries_named_kallsyms(request->binaries)) {
		choose_named(request, kernel, &choice);
	} else if (kernel) {
		choose_cached(request, kernel, &choice);
		if (!choice.list)
			choose_running(request, kernel, &choice);
		if (!choice.list)
			choose_archived(request, kernel, &choice);
	}
	return choice;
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

struct kallsyms_choice kallsyms_choose_for_module(const struct symbols_request *request, const char *name)
{
	const struct module *module = request->module;
	AUTO_FREE char *loaded_id = module->build_id ? running_kernel_build_id(name) : NULL;
	struct kallsyms_choice choice = {0};
	if (loaded_id && build_id_matches(BUILD_ID_ELF, request_text(request, module->build_id), loaded_id) &&
	    choose(request, RUNNING_KALLSYMS, MATCH_VERIFIED, &choice))
		return choice;
	if (loaded_id && !binaries_named_kallsyms(request->binaries))
		return choice;
	free(choice.refusal);
	choice = kallsyms_choose(request, only_kernel(request->profile));
	/* The kernel's identity does not vouch for a module that was loaded at another time. */
	choice.match = MATCH_UNVERIFIED;
	return choice;
}
