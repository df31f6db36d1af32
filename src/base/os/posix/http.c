#include "base/os/http_failures.h"

#include "base/os/library.h"
#include "base/os/pool.h"
#include "base/os/process.h"
#include "base/text.h"

#ifdef HAVE_LIBCURL

#include <curl/curl.h>
#include <unistd.h>

enum { STATUS_OK = 200 };

#define CURL_FUNCTIONS(X) \
	X(global_init) X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) X(easy_cleanup)
#define AS_FIELD(name) __typeof__(curl_##name) *(name);
#define AS_ENTRY(name) {"curl_" #name, &curl.name, LINKED_FUNCTION(curl_##name)},

static struct {
	CURL_FUNCTIONS(AS_FIELD)
} curl;
static const struct library_function functions[] = {CURL_FUNCTIONS(AS_ENTRY)};

static void start_curl(void)
{
	curl.global_init(CURL_GLOBAL_DEFAULT);
	/* OpenSSL frees a thread's state when that ends, but only until its own exit handler has run. */
	pool_stop_first_at_exit();
}

static struct library library = {"libcurl.so.4", functions, ARRAY_SIZE(functions), start_curl, false};

struct transfer {
	struct output *output;
	uint64_t size, max_size;
	struct error *err;
	bool has_write_failed;
};

static size_t receive(char *data, size_t item_size, size_t count, void *context)
{
	struct transfer *transfer = context;
	size_t size = item_size * count;
	transfer->size += size;
	if (transfer->size > transfer->max_size)
		return 0;
	transfer->has_write_failed = !output_write(transfer->output, data, size, transfer->err);
	return transfer->has_write_failed ? 0 : size;
}

static CURLcode allow_only_http(CURL *handle)
{
#if LIBCURL_VERSION_NUM >= 0x075500
	return curl.easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
#else
	return curl.easy_setopt(handle, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

#ifdef STATIC_BUILD

/* A distribution's libcurl knows where that distribution keeps its certificate authorities. Ours has to look. */
static void choose_authorities(CURL *handle)
{
	static const char *const usual_files[] = {
		"/etc/ssl/certs/ca-certificates.crt", /* Debian, Alpine, Arch */
		"/etc/pki/tls/certs/ca-bundle.crt",   /* Red Hat */
		"/etc/ssl/ca-bundle.pem",             /* SUSE */
		"/etc/ssl/cert.pem",
	};
	const char *file = process_environment("SSL_CERT_FILE");
	for (size_t i = 0; !file && i < ARRAY_SIZE(usual_files); i++)
		if (access(usual_files[i], R_OK) == 0)
			file = usual_files[i];
	/* With none, name one anyway, so that HTTPS fails for that reason and not as if the server were at fault. */
	curl.easy_setopt(handle, CURLOPT_CAINFO, file ? file : usual_files[0]);
	curl.easy_setopt(handle, CURLOPT_PROXY_CAINFO, file ? file : usual_files[0]);
}

static const char *describe(CURLcode code)
{
	if (code == CURLE_SSL_CACERT_BADFILE)
		return "no certificate authorities: install ca-certificates, or set SSL_CERT_FILE to a PEM file";
	return curl.easy_strerror(code);
}

#else

static void choose_authorities(CURL *handle)
{
	(void)handle;
}

static const char *describe(CURLcode code)
{
	return curl.easy_strerror(code);
}

#endif

static CURLcode perform(const char *url, long timeout, struct transfer *transfer, long *status)
{
	CURL *handle = require_memory(curl.easy_init());
	curl.easy_setopt(handle, CURLOPT_URL, url);
	curl.easy_setopt(handle, CURLOPT_USERAGENT, "topprof/" TOPPROF_VERSION);
	curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
	curl.easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
	curl.easy_setopt(handle, CURLOPT_MAXREDIRS, (long)HTTP_MAX_REDIRECTS);
	curl.easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
	curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, timeout);
	curl.easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, timeout);
	curl.easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, (long)HTTP_STALL_BYTES_PER_SECOND);
	curl.easy_setopt(handle, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)MIN(transfer->max_size, INT64_MAX));
	curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
	curl.easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
	choose_authorities(handle);
	CURLcode code = allow_only_http(handle); /* binds redirects too */
	if (code == CURLE_OK)
		code = curl.easy_perform(handle);
	curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, status);
	curl.easy_cleanup(handle);
	return code;
}

enum http_result http_get(const char *url, struct output *output, uint64_t max_size, unsigned timeout,
			  struct error *err)
{
	long status = 0;
	if (!library_load(&library, err))
		return HTTP_FAILED;
	struct transfer transfer = {.output = output, .max_size = max_size, .err = err};
	CURLcode code = perform(url, timeout, &transfer, &status);
	if (code == CURLE_OK && status == STATUS_OK)
		return HTTP_OK;
	if (code == CURLE_OK || code == CURLE_HTTP_RETURNED_ERROR)
		return http_refused((unsigned)status, err);
	if (code == CURLE_FILESIZE_EXCEEDED || transfer.size > max_size)
		return http_too_large(max_size, err);
	if (code == CURLE_OPERATION_TIMEDOUT)
		return http_timed_out(timeout, err);
	if (!transfer.has_write_failed) /* libcurl's longer messages may quote a URL */
		error_set(err, ERR_IO, "%s", describe(code));
	bool is_silent = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
			 code == CURLE_COULDNT_RESOLVE_PROXY;
	return is_silent ? HTTP_NO_ANSWER : HTTP_FAILED;
}

#else

enum http_result http_get(const char *url, struct output *output, uint64_t max_size, unsigned timeout,
			  struct error *err)
{
	(void)url, (void)output, (void)max_size, (void)timeout;
	error_set(err, ERR_UNSUPPORTED, "this needs libcurl, which this build was made without");
	return HTTP_FAILED;
}

#endif
