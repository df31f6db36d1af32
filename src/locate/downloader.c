#include "locate/downloader.h"

#include "base/intern.h"
#include "base/os/file.h"
#include "base/os/http.h"
#include "base/os/thread.h"
#include "locate/cache.h"

enum { MAX_REQUESTS_AT_ONCE = 4, DEFAULT_TIMEOUT_SECONDS = 30, MAX_TIMEOUT_SECONDS = 86400 };

enum server_state { SERVER_UNTRIED, SERVER_BEING_TRIED, SERVER_ANSWERS, SERVER_SILENT };

struct server {
	enum server_state state;
	char *silence; /* the message for a silent one */
};

struct downloader {
	unsigned timeout; /* seconds; 0 if the setting is not valid */

	struct mutex lock; /* guards the rest */
	struct condition request_done;
	unsigned requests;
	struct intern_table origins;
	VEC(struct server) servers; /* one for each origin */
};

struct downloader *downloader_create(const char *timeout)
{
	struct downloader *downloader = xcalloc(1, sizeof *downloader);
	uint64_t seconds = DEFAULT_TIMEOUT_SECONDS;
	if (!timeout || text_to_u64(timeout, &seconds))
		downloader->timeout = (unsigned)MIN(seconds, MAX_TIMEOUT_SECONDS);
	mutex_init(&downloader->lock);
	condition_init(&downloader->request_done);
	return downloader;
}

void downloader_destroy(struct downloader *downloader)
{
	vec_each (server, &downloader->servers)
		free(server->silence);
	vec_free(&downloader->servers);
	intern_table_deinit(&downloader->origins);
	condition_deinit(&downloader->request_done);
	mutex_deinit(&downloader->lock);
	free(downloader);
}

/* Scheme, host and port, without any password. */
static char *origin_of(const char *url)
{
	char *origin = url_printable(url);
	char *separator = strstr(origin, "://");
	char *host = separator ? separator + 3 : origin;
	host[strcspn(host, "/")] = '\0';
	return origin;
}

static bool must_wait(const struct downloader *downloader, const struct server *server)
{
	if (server->state == SERVER_SILENT)
		return false;
	return server->state == SERVER_BEING_TRIED || downloader->requests == MAX_REQUESTS_AT_ONCE;
}

/* Waits until the server may be asked. False if it is silent. */
static bool start_request(struct downloader *downloader, const char *origin, uint32_t *index, struct error *err)
{
	mutex_lock(&downloader->lock);
	*index = intern_text(&downloader->origins, origin);
	if (*index >= downloader->servers.count)
		vec_push(&downloader->servers, (struct server){SERVER_UNTRIED, NULL});
	while (must_wait(downloader, &downloader->servers.items[*index]))
		condition_wait(&downloader->request_done, &downloader->lock);
	struct server *server = &downloader->servers.items[*index];
	bool may_ask = server->state != SERVER_SILENT || error_set(err, ERR_IO, "%s", server->silence);
	downloader->requests += may_ask;
	if (server->state == SERVER_UNTRIED)
		server->state = SERVER_BEING_TRIED;
	mutex_unlock(&downloader->lock);
	return may_ask;
}

/* `silence` is NULL if the server answered. */
static void end_request(struct downloader *downloader, uint32_t index, const char *silence)
{
	mutex_lock(&downloader->lock);
	struct server *server = &downloader->servers.items[index];
	if (server->state != SERVER_SILENT)
		*server = silence ? (struct server){SERVER_SILENT, xstrdup(silence)}
				  : (struct server){SERVER_ANSWERS, NULL};
	downloader->requests--;
	condition_wake_all(&downloader->request_done);
	mutex_unlock(&downloader->lock);
}

static enum download_result fail(const char *url, struct error *err)
{
	AUTO_FREE char *shown = url_printable(url);
	error_prefix(err, "cannot download %s", shown);
	return DOWNLOAD_FAILED;
}

static enum download_result request(struct downloader *downloader, struct download download, struct output *scratch,
				    struct error *err)
{
	AUTO_FREE char *origin = origin_of(download.url);
	uint32_t server;
	if (!start_request(downloader, origin, &server, err))
		return DOWNLOAD_NOT_ASKED;
	enum http_result result = http_get(download.url, scratch, download.max_size, downloader->timeout, err);
	if (result == HTTP_NO_ANSWER)
		error_prefix(err, "%s does not answer", origin);
	end_request(downloader, server, result == HTTP_NO_ANSWER ? err->text : NULL);
	switch (result) {
	case HTTP_OK:
		return DOWNLOAD_DONE;
	case HTTP_NOT_FOUND:
		return DOWNLOAD_NOT_FOUND;
	case HTTP_NO_ANSWER:
		return DOWNLOAD_FAILED;
	default:
		return fail(download.url, err);
	}
}

static bool open_scratch(const char *folder, struct output *scratch, struct error *err)
{
	AUTO_FREE char *path = path_join(folder, SCRATCH_NAME);
	if (!directory_create(folder, err) || !output_open_shared(scratch, path, err))
		return false;
	if (scratch->temporary_path)
		return true;
	output_discard(scratch);
	return error_set(err, ERR_IO, "%s is in the way", path);
}

enum download_result downloader_get(struct downloader *downloader, struct download download, struct output *scratch,
				    struct error *err)
{
	if (!downloader->timeout) {
		error_set(err, ERR_USAGE, "TOPPROF_SERVER_TIMEOUT must be a whole number of seconds above 0");
		return fail(download.url, err);
	}
	if (!open_scratch(download.folder, scratch, err))
		return DOWNLOAD_FAILED;
	enum download_result result = request(downloader, download, scratch, err);
	if (result != DOWNLOAD_DONE)
		output_discard(scratch);
	return result;
}
