/*
 * All of a run's downloads, from debuginfod and from symbol servers. Threads may share a downloader.
 *
 * Waiting for a server that does not answer costs a timeout each time. So a server's first request goes alone, and one
 * that has not answered is never asked again.
 */
#pragma once

#include <stdint.h>

#include "base/os/output.h"

enum download_result {
	DOWNLOAD_DONE,
	DOWNLOAD_NOT_FOUND,
	DOWNLOAD_FAILED,
	DOWNLOAD_NOT_ASKED, /* the server did not answer an earlier request, as the error says */
};

struct download {
	const char *url;
	const char *folder; /* for the temporary file; it is made if need be */
	uint64_t max_size;
};

/* `timeout` is TOPPROF_SERVER_TIMEOUT's value, or NULL. If that is no number, each download fails and says so. */
struct downloader *downloader_create(const char *timeout);
void downloader_destroy(struct downloader *downloader);

/*
 * After DOWNLOAD_DONE the content is at `scratch->temporary_path`, until the caller discards the output. Any other
 * result sets `err` to the cause, and leaves nothing behind.
 */
enum download_result downloader_get(struct downloader *downloader, struct download download, struct output *scratch,
				    struct error *err);
