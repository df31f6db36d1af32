/*
 * Downloads over HTTP and HTTPS: through libcurl, with the environment's proxies, and on Windows through WinHTTP, with
 * the system's proxies and certificates. Any thread may call these.
 */
#pragma once

#include <stdint.h>

#include "base/os/output.h"

enum http_result {
	HTTP_OK,
	HTTP_NOT_FOUND,
	HTTP_FAILED,
	HTTP_NO_ANSWER, /* the server cannot be reached or timed out, so asking again would only cost time */
};

/*
 * Writes the body, of at most `max_size` bytes, to an open output, which the caller commits or discards. Any result
 * but HTTP_OK sets `err` to the cause, without the URL. Connecting, and a stall, may each take `timeout` seconds.
 */
enum http_result http_get(const char *url, struct output *output, uint64_t max_size, unsigned timeout,
			  struct error *err);

/* These return memory for the caller to free. */
/* `url` with a relative path, which gets percent-encoded, added ahead of any query. */
char *url_join(const char *url, const char *path);
/* Without the user, password and query, which may be secret. */
char *url_printable(const char *url);
