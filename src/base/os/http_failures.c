#include "base/os/http_failures.h"

#include <inttypes.h>

enum { STATUS_NOT_FOUND = 404, STATUS_GONE = 410 };

enum http_result http_refused(unsigned status, struct error *err)
{
	bool is_missing = status == STATUS_NOT_FOUND || status == STATUS_GONE;
	error_set(err, is_missing ? ERR_NOT_FOUND : ERR_IO, "HTTP status %u", status);
	return is_missing ? HTTP_NOT_FOUND : HTTP_FAILED;
}

enum http_result http_too_large(uint64_t max_size, struct error *err)
{
	error_set(err, ERR_IO, "larger than the limit of %" PRIu64 " bytes", max_size);
	return HTTP_FAILED;
}

enum http_result http_timed_out(unsigned timeout, struct error *err)
{
	error_set(err, ERR_IO, "timed out (TOPPROF_SERVER_TIMEOUT is %u)", timeout);
	return HTTP_NO_ANSWER;
}
