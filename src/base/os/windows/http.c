/* Redirects are followed here and not by WinHTTP, so that a password goes only to the address that holds it. */
#include "base/os/http_failures.h"

#include <inttypes.h>
#include <wchar.h>

#include "base/os/process.h"
#include "base/os/thread.h"
#include "base/os/windows/wide.h"

/* These need windows.h first. */
#include <shlwapi.h>
#include <winhttp.h>

enum { MAX_URL_LENGTH = 1 << 14, READ_SIZE = 1 << 16 };

static HINTERNET session;

static bool has_machine_proxy(void)
{
	WINHTTP_PROXY_INFO proxy = {0};
	WinHttpGetDefaultProxyConfiguration(&proxy);
	GlobalFree(proxy.lpszProxy);
	GlobalFree(proxy.lpszProxyBypass);
	return proxy.dwAccessType == WINHTTP_ACCESS_TYPE_NAMED_PROXY;
}

/* A proxy from `netsh winhttp set proxy` comes before the user's settings and automatic discovery. */
static void open_session(void)
{
	DWORD access = has_machine_proxy() ? WINHTTP_ACCESS_TYPE_DEFAULT_PROXY : WINHTTP_ACCESS_TYPE_AUTOMATIC_PROXY;
	session = WinHttpOpen(L"topprof/" TOPPROF_VERSION, access, NULL, NULL, 0);
}

struct transfer {
	struct output *output;
	uint64_t max_size;
	unsigned timeout;
	struct error *err;
	HINTERNET connection, request;
};

static enum http_result fail(const struct transfer *transfer, DWORD code)
{
	/* Wine passes on the socket's errors. */
	if (code == ERROR_WINHTTP_TIMEOUT || code == WSAETIMEDOUT)
		return http_timed_out(transfer->timeout, transfer->err);
	if (code == ERROR_WINHTTP_UNRECOGNIZED_SCHEME) {
		error_set(transfer->err, ERR_IO, "Unsupported protocol");
		return HTTP_FAILED;
	}
	char cause[256];
	bool is_winhttp = code >= WINHTTP_ERROR_BASE && code <= WINHTTP_ERROR_LAST;
	describe_windows_error(is_winhttp ? GetModuleHandleW(L"winhttp.dll") : NULL, code, cause, sizeof cause);
	error_set(transfer->err, ERR_IO, "%s",
		  code == ERROR_WINHTTP_CANNOT_CONNECT ? "cannot connect to the server" : cause);
	bool is_silent = code == ERROR_WINHTTP_CANNOT_CONNECT || code == ERROR_WINHTTP_NAME_NOT_RESOLVED;
	return is_silent ? HTTP_NO_ANSWER : HTTP_FAILED;
}

static wchar_t *copy_part(const wchar_t *start, size_t length)
{
	wchar_t *part = xcalloc(length + 1, sizeof *part);
	return length ? memcpy(part, start, length * sizeof *part) : part;
}

static bool set_credentials(HINTERNET request, const URL_COMPONENTS *parts)
{
	AUTO_FREE wchar_t *user = copy_part(parts->lpszUserName, parts->dwUserNameLength);
	AUTO_FREE wchar_t *password = copy_part(parts->lpszPassword, parts->dwPasswordLength);
	UrlUnescapeW(user, NULL, NULL, URL_UNESCAPE_INPLACE);
	UrlUnescapeW(password, NULL, NULL, URL_UNESCAPE_INPLACE);
	return !*user || WinHttpSetCredentials(request, WINHTTP_AUTH_TARGET_SERVER, WINHTTP_AUTH_SCHEME_BASIC, user,
					       password, NULL);
}

/* Returns Windows' error code, or 0 once the response's headers have come. */
static DWORD send_request(struct transfer *transfer, const wchar_t *url)
{
	URL_COMPONENTS parts = {.dwStructSize = sizeof parts};
	parts.dwHostNameLength = parts.dwUserNameLength = parts.dwPasswordLength = parts.dwUrlPathLength = MAXDWORD;
	if (!WinHttpCrackUrl(url, 0, 0, &parts))
		return GetLastError();
	AUTO_FREE wchar_t *host = copy_part(parts.lpszHostName, parts.dwHostNameLength);
	AUTO_FREE wchar_t *path = copy_part(parts.lpszUrlPath, parts.dwUrlPathLength); /* with the query */
	transfer->connection = WinHttpConnect(session, host, parts.nPort, 0);
	if (!transfer->connection)
		return GetLastError();
	DWORD flags = parts.nScheme == INTERNET_SCHEME_HTTPS ? WINHTTP_FLAG_SECURE : 0;
	HINTERNET request = transfer->request =
		WinHttpOpenRequest(transfer->connection, L"GET", path, NULL, NULL, NULL, flags);
	DWORD disabled = WINHTTP_DISABLE_REDIRECTS | WINHTTP_DISABLE_COOKIES, limit = transfer->timeout * 1000;
	bool ok = request && WinHttpSetOption(request, WINHTTP_OPTION_DISABLE_FEATURE, &disabled, sizeof disabled) &&
		  WinHttpSetTimeouts(request, (int)limit, (int)limit, (int)limit, (int)limit) &&
		  WinHttpSetOption(request, WINHTTP_OPTION_RECEIVE_RESPONSE_TIMEOUT, &limit, sizeof limit) &&
		  set_credentials(request, &parts) && WinHttpSendRequest(request, NULL, 0, NULL, 0, 0, 0) &&
		  WinHttpReceiveResponse(request, NULL);
	return ok ? 0 : GetLastError();
}

static void close_request(struct transfer *transfer)
{
	if (transfer->request)
		WinHttpCloseHandle(transfer->request);
	if (transfer->connection)
		WinHttpCloseHandle(transfer->connection);
	transfer->request = transfer->connection = NULL;
}

/* `absent` if the response has no such header. */
static uint64_t header_number(HINTERNET request, DWORD header, uint64_t absent)
{
	wchar_t text[32];
	DWORD size = sizeof text;
	return WinHttpQueryHeaders(request, header, NULL, text, &size, NULL) ? wcstoull(text, NULL, 10) : absent;
}

/* For the caller to free, or NULL. */
static wchar_t *redirect_target(HINTERNET request, const wchar_t *url)
{
	AUTO_FREE wchar_t *location = xcalloc(MAX_URL_LENGTH, sizeof *location);
	wchar_t *target = xcalloc(MAX_URL_LENGTH, sizeof *target);
	DWORD size = MAX_URL_LENGTH * sizeof *location, length = MAX_URL_LENGTH;
	if (WinHttpQueryHeaders(request, WINHTTP_QUERY_LOCATION, NULL, location, &size, NULL) &&
	    UrlCombineW(url, location, target, &length, 0) == S_OK)
		return target;
	free(target);
	return NULL;
}

static enum http_result receive_body(const struct transfer *transfer)
{
	AUTO_FREE uint8_t *buffer = xmalloc(READ_SIZE);
	uint64_t stated_size = header_number(transfer->request, WINHTTP_QUERY_CONTENT_LENGTH, 0);
	uint64_t size = 0, size_at_check = 0;
	double next_check = process_seconds() + transfer->timeout;
	for (DWORD got = 1; got; size += got) {
		if (MAX(size, stated_size) > transfer->max_size)
			return http_too_large(transfer->max_size, transfer->err);
		if (process_seconds() > next_check) {
			if (size - size_at_check < (uint64_t)HTTP_STALL_BYTES_PER_SECOND * transfer->timeout)
				return http_timed_out(transfer->timeout, transfer->err);
			size_at_check = size;
			next_check = process_seconds() + transfer->timeout;
		}
		/* Asking for more than has come would wait for it, however slowly it drips. */
		if (!WinHttpQueryDataAvailable(transfer->request, &got) ||
		    (got && !WinHttpReadData(transfer->request, buffer, MIN(got, READ_SIZE), &got)))
			return fail(transfer, GetLastError());
		if (!output_write(transfer->output, buffer, got, transfer->err))
			return HTTP_FAILED;
	}
	if (size >= stated_size)
		return HTTP_OK;
	error_set(transfer->err, ERR_IO, "Transferred a partial file: %" PRIu64 " of %" PRIu64 " bytes", size,
		  stated_size);
	return HTTP_FAILED;
}

static enum http_result fetch(struct transfer *transfer, const wchar_t *url, unsigned redirects)
{
	DWORD code = send_request(transfer, url);
	if (code)
		return fail(transfer, code);
	unsigned status = (unsigned)header_number(transfer->request, WINHTTP_QUERY_STATUS_CODE, 0);
	if (status == HTTP_STATUS_OK)
		return receive_body(transfer);
	AUTO_FREE wchar_t *target = status / 100 == 3 ? redirect_target(transfer->request, url) : NULL;
	if (!target)
		return http_refused(status, transfer->err);
	if (redirects == HTTP_MAX_REDIRECTS) {
		error_set(transfer->err, ERR_IO, "more than %d redirects", HTTP_MAX_REDIRECTS);
		return HTTP_FAILED;
	}
	close_request(transfer);
	return fetch(transfer, target, redirects + 1);
}

enum http_result http_get(const char *url, struct output *output, uint64_t max_size, unsigned timeout,
			  struct error *err)
{
	static struct once once = ONCE_INITIALIZER;
	run_once(&once, open_session);
	struct transfer transfer = {.output = output, .max_size = max_size, .timeout = timeout, .err = err};
	AUTO_FREE wchar_t *wide = wide_from_text(url);
	enum http_result result = fetch(&transfer, wide, 0);
	close_request(&transfer);
	return result;
}
