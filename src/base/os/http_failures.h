/* The limits and messages that the downloads of every system share. Each function sets `err`. */
#pragma once

#include "base/os/http.h"

enum { HTTP_STALL_BYTES_PER_SECOND = 100, HTTP_MAX_REDIRECTS = 10 };

enum http_result http_refused(unsigned status, struct error *err);
enum http_result http_too_large(uint64_t max_size, struct error *err);
enum http_result http_timed_out(unsigned timeout, struct error *err);
