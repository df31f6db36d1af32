#include "base/os/library.h"

#include <string.h>

#include "base/os/thread.h"

#ifdef STATIC_BUILD

static bool find_functions(const struct library *library, struct error *err)
{
	(void)err;
	for (size_t i = 0; i < library->function_count; i++) {
		const struct library_function *function = &library->functions[i];
		memcpy(function->pointer, &function->linked, sizeof function->linked);
	}
	return true;
}

#else

#include <dlfcn.h>

static bool find_functions(const struct library *library, struct error *err)
{
	void *handle = dlopen(library->file_name, RTLD_NOW | RTLD_LOCAL);
	if (!handle)
		return error_set(err, ERR_UNSUPPORTED, "this needs %s, which cannot be loaded: %s", library->file_name,
				 dlerror());
	for (size_t i = 0; i < library->function_count; i++) {
		const struct library_function *function = &library->functions[i];
		void *address = dlsym(handle, function->name);
		if (!address) {
			dlclose(handle);
			return error_set(err, ERR_UNSUPPORTED, "%s lacks %s", library->file_name, function->name);
		}
		memcpy(function->pointer, &address, sizeof address);
	}
	return true;
}

#endif

bool library_load(struct library *library, struct error *err)
{
	static struct mutex lock = MUTEX_INITIALIZER;
	mutex_lock(&lock);
	if (!library->is_loaded && find_functions(library, err)) {
		if (library->start)
			library->start();
		library->is_loaded = true;
	}
	bool is_loaded = library->is_loaded;
	mutex_unlock(&lock);
	return is_loaded;
}
