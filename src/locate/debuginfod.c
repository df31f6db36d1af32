#include "locate/debuginfod.h"

#include <stdatomic.h>

#include "base/build_id.h"
#include "base/os/http.h"
#include "base/os/process.h"
#include "locate/cache.h"

struct debuginfod {
	string_list urls;
	atomic_bool *is_silent; /* for each server: it has failed to answer, and is not waited for again */
	char *cache;            /* NULL if there is no home folder */
};

struct debuginfod *debuginfod_create(void)
{
	const char *urls = process_environment("DEBUGINFOD_URLS");
	if (!urls)
		return NULL;
	struct debuginfod *client = xcalloc(1, sizeof *client);
	string_list_split(&client->urls, urls, " \t\r\n");
	client->is_silent = xcalloc(client->urls.count, sizeof *client->is_silent);
	client->cache = cache_default_folder();
	return client;
}

void debuginfod_destroy(struct debuginfod *client)
{
	if (!client)
		return;
	string_list_deinit(&client->urls);
	free(client->is_silent);
	free(client->cache);
	free(client);
}

static struct elf_file *open_build(const char *path, const char *build_id)
{
	struct error ignored;
	struct elf_file *file = elf_file_open(path, &ignored);
	if (file && build_ids_match(build_id, file->build_id))
		return file;
	elf_file_close(file);
	return NULL;
}

/* Nothing but a whole file of the right build ever stands at `path`. */
static enum http_result download(const char *url, const char *build_id, const char *path, struct error *err)
{
	AUTO_FREE char *folder = path_directory(path);
	struct output output;
	if (!directory_create(folder, err) || !output_open(&output, path, false, err))
		return HTTP_FAILED;
	enum http_result result = http_get(url, &output, MAX_STORED_SIZE, err);
	if (result == HTTP_OK) {
		struct elf_file *file = output.temporary_path ? open_build(output.temporary_path, build_id) : NULL;
		bool is_right = file != NULL;
		elf_file_close(file);
		if (is_right)
			return output_commit(&output, err) ? HTTP_OK : HTTP_FAILED;
		AUTO_FREE char *shown = url_printable(url);
		error_set(err, ERR_CORRUPT, "%s is not an ELF file with that build id", shown);
		result = HTTP_FAILED;
	}
	output_discard(&output);
	return result;
}

/* Gives the reason, for the caller to free, if the server neither had the file nor said that it has none. */
static char *ask_server(struct debuginfod *client, size_t server, const char *build_id, const char *kind,
			const char *path)
{
	AUTO_FREE char *resource = text_format("buildid/%s/%s", build_id, kind);
	AUTO_FREE char *url = url_join(client->urls.items[server], resource);
	struct error err;
	enum http_result result = client->is_silent[server] ? HTTP_NO_ANSWER : download(url, build_id, path, &err);
	if (result != HTTP_NO_ANSWER)
		return result == HTTP_FAILED ? xstrdup(err.text) : NULL;
	client->is_silent[server] = true;
	AUTO_FREE char *shown = url_printable(client->urls.items[server]);
	return text_format("%s does not answer", shown); /* the same words, whichever thread met it first */
}

static char *cache_path(const struct debuginfod *client, const char *build_id, const char *kind)
{
	return text_format("%s/debuginfod/%s.%s", client->cache, build_id, kind);
}

struct elf_file *debuginfod_fetch(struct debuginfod *client, const char *build_id, const char *kind, char **failure)
{
	if (!client)
		return NULL;
	string_list ids = {0}; /* only hex, and so fit for paths and URLs */
	build_id_spellings(build_id, &ids);
	AUTO_FREE char *path = client->cache && ids.count ? cache_path(client, ids.items[0], kind) : NULL;
	AUTO_FREE char *cause = client->cache ? NULL : xstrdup("downloads need HOME or XDG_CACHE_HOME to be set");
	struct elf_file *file = path ? open_build(path, build_id) : NULL;
	for (size_t server = 0; path && server < client->urls.count; server++) {
		for (size_t i = 0; i < ids.count && !file; i++) {
			char *reason = ask_server(client, server, ids.items[i], kind, path);
			if (cause)
				free(reason);
			else
				cause = reason;
			file = open_build(path, build_id);
		}
	}
	string_list_deinit(&ids);
	if (!file && cause && !*failure)
		*failure = text_format("DEBUGINFOD_URLS: %s", cause);
	return file;
}
