#include "base/os/host.h"

#include "base/os/windows/wide.h"

unsigned host_core_count(void)
{
	DWORD_PTR ours = 0, all = 0;
	if (GetProcessAffinityMask(GetCurrentProcess(), &ours, &all) && ours && ours != all)
		return (unsigned)__builtin_popcountll(ours);
	return MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

char *host_kernel_release(void)
{
	return xstrdup("");
}

void *host_copy_vdso(size_t *size)
{
	*size = 0;
	return NULL;
}
