#include "cli/environment.h"

#include "base/os/process.h"

struct locate_environment environment_for_locating(void)
{
	return (struct locate_environment){
		.pprof_binary_path = process_environment("PPROF_BINARY_PATH"),
		.nt_symbol_path = process_environment("_NT_SYMBOL_PATH"),
		.nt_alt_symbol_path = process_environment("_NT_ALT_SYMBOL_PATH"),
		.debuginfod_urls = process_environment("DEBUGINFOD_URLS"),
		.home = process_environment("HOME"),
		.xdg_cache_home = process_environment("XDG_CACHE_HOME"),
		.local_app_data = HOST_IS_WINDOWS ? process_environment("LOCALAPPDATA") : NULL,
		.perf_buildid_dir = process_environment("PERF_BUILDID_DIR"),
		.server_timeout = process_environment("TOPPROF_SERVER_TIMEOUT"),
	};
}
