#include "binaries/vdso.h"

#include "base/build_id.h"
#include "base/os/host.h"

/* A 32-bit process has another vdso, and shows by its low addresses. */
static bool is_in_64_bit_process(const struct module *module)
{
	return module->range.bias > UINT32_MAX;
}

uint32_t vdso_flavor(const struct module *module)
{
	return (uint32_t)module->code.machine << 1 | is_in_64_bit_process(module);
}

static bool is_likely_our_vdso(const struct profile *profile, const struct module *module, const struct elf_file *ours)
{
	AUTO_FREE char *release = host_kernel_release();
	return module->kernel_release && text_equal(profile_text(profile, module->kernel_release), release) &&
	       module->code.machine == ours->machine && ours->is_64_bit && is_in_64_bit_process(module);
}

struct elf_file *own_vdso_for(const struct profile *profile, const struct module *module)
{
	size_t size = 0;
	void *bytes = host_copy_vdso(&size);
	struct error ignored;
	struct elf_file *ours = bytes ? elf_file_adopt("[vdso]", bytes, size, &ignored) : NULL;
	const char *build_id = profile_text(profile, module->build_id);
	if (ours && (*build_id ? build_id_matches(BUILD_ID_ELF, build_id, ours->build_id)
			       : is_likely_our_vdso(profile, module, ours)))
		return ours;
	elf_file_close(ours);
	return NULL;
}
