/* Opens programs, libraries and the vdso. */
#include "base/build_id.h"
#include "base/os/host.h"
#include "binaries/symbols.h"

static void find_files(struct image *image, bool named_only)
{
	struct file_request request = file_request_for(image->context->profile, image->module);
	request.paths = image->paths;
	request.binary_only = image->context->options->host_names_only;
	request.local_only = image->context->options->host_names_only;
	request.named_only = named_only;
	file_search_find(&image->context->search, &request, &image->files);
	image->match = image->files.match;
}

static void explain_missing_file(struct image *image)
{
	const char *build_id = image_text(image, image->module->build_id);
	if (image->files.rejection)
		image_set_problem(image, "%s; name the recorded build with --binary, or its folder with --symbol-path",
				  image->files.rejection);
	else
		image_set_problem(image,
				  "%sfile not found%s%s; name it with --binary, or its folder with --symbol-path",
				  image->has_all_names ? "some lines or start lines are missing: " : "",
				  *build_id ? " for build id " : "", build_id);
}

void image_open_file(struct image *image)
{
	find_files(image, false);
	if (image->files.download_failure)
		image_set_problem(image, "%s, so names or lines may be missing", image->files.download_failure);
	layout_find(image->module, &image->files, &image->segments);
	if (image->context->options->host_names_only) {
		if (image->match == MATCH_MISMATCHED) /* no names were wanted from it */
			image->match = MATCH_NONE;
	} else if (image->segments.count && (image->files.binary || image->files.debug)) {
		image_add_elf_sources(image);
	} else if (image->files.binary) {
		image_set_problem(image, "%s has no code segment; name the recorded build with --binary",
				  image->files.binary->path);
	} else if (image->files.debug) {
		image_set_problem(image,
				  "%s does not say where the code lay in the binary; name that too with --binary",
				  image->files.debug->path);
	} else {
		explain_missing_file(image);
	}
}

/* A 32-bit process, whose addresses are low, has another vdso than ours. */
static bool is_likely_our_vdso(const struct profile *profile, const struct module *module, const struct elf_file *ours)
{
	AUTO_FREE char *release = host_kernel_release();
	return module->kernel_release && text_equal(profile_text(profile, module->kernel_release), release) &&
	       module->code.machine == ours->machine && ours->is_64_bit && module->range.bias > UINT32_MAX;
}

struct elf_file *own_vdso_for(const struct profile *profile, const struct module *module)
{
	size_t size = 0;
	void *bytes = host_copy_vdso(&size);
	struct error ignored;
	struct elf_file *ours = bytes ? elf_file_adopt("[vdso]", bytes, size, &ignored) : NULL;
	const char *build_id = profile_text(profile, module->build_id);
	if (ours && (*build_id ? build_ids_match(build_id, ours->build_id) : is_likely_our_vdso(profile, module, ours)))
		return ours;
	elf_file_close(ours);
	return NULL;
}

static void use_own_vdso(struct image *image)
{
	image->files.binary = own_vdso_for(image->context->profile, image->module);
	if (image->files.binary)
		image->match = image->module->build_id ? MATCH_VERIFIED : MATCH_UNVERIFIED;
}

void image_open_vdso(struct image *image)
{
	find_files(image, true);
	if (!image->files.binary)
		use_own_vdso(image);
	layout_find(image->module, &image->files, &image->segments);
	if (image->segments.count && (image->files.binary || image->files.debug))
		image_add_elf_sources(image);
	else if (!image->has_all_names)
		image_set_problem(image,
				  "not known to be this machine's vdso; names need a finished recording, converted on "
				  "its own host or with its `perf archive` unpacked into ~/.debug");
}
