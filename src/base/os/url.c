#include "base/os/http.h"

#include "base/text.h"

char *url_join(const char *url, const char *path)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~/";
	const char *query = url + strcspn(url, "?");
	text_buffer joined = {0};
	text_append_bytes(&joined, url, (size_t)(query - url));
	if (query == url || query[-1] != '/')
		text_append(&joined, "/");
	for (; *path; path++)
		text_append(&joined, strchr(plain, *path) ? "%c" : "%%%02X", (unsigned char)*path);
	text_append(&joined, "%s", query);
	return joined.items;
}

char *url_printable(const char *url)
{
	const char *separator = strstr(url, "://");
	const char *authority = separator ? separator + 3 : url;
	/* The last '@' of all, since a password may hold any character. If that one is in the query, nothing is safe.
	 */
	const char *at = strrchr(authority, '@');
	const char *host = at ? at + 1 : authority;
	if (authority + strcspn(authority, "?") < host)
		host = "...";
	return text_format("%.*s%.*s", (int)(authority - url), url, (int)strcspn(host, "?"), host);
}
