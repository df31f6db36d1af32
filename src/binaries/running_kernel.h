#pragma once

/* That of a loaded module, or with NULL the kernel's own. For the caller to free, or NULL. */
char *running_kernel_build_id(const char *module);
