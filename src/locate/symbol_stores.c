#include "locate/symbol_stores.h"

#include <ctype.h>

#include "base/os/file.h"
#include "base/os/http.h"
#include "base/os/process.h"
#include "base/os/thread.h"
#include "locate/cache.h"
#include "locate/symbol_path.h"

/* Downloads go to a temporary file beside this name, which itself is never made. */
#define SCRATCH_NAME ".download"

enum { MAX_REQUESTS_AT_ONCE = 4, MAX_NAME_SIZE = 255, MAX_POINTER_SIZE = 1 << 16, MAX_MESSAGE_SIZE = 300 };
enum { GUID_DIGITS = 32, TIMESTAMP_DIGITS = 8 };
enum tiers { TIERS_UNKNOWN, ONE_TIER, TWO_TIERS };

struct server {
	char *silence; /* why it is not asked again, or NULL */
	_Atomic enum tiers tiers;
};

struct symbol_path {
	place_list places;
	char *default_cache;    /* or NULL */
	struct server *servers; /* one for each place */
	struct mutex lock;      /* for `requests` and each server's `silence` */
	struct condition request_done;
	unsigned requests;
};

/* Where a store may have the file, in the order of search. */
enum form { FORM_PLAIN, FORM_CABINET, FORM_MSFZ, FORM_LOWER_CASE, FORM_POINTER, FORM_COUNT };

/* One run of symbol_path_find. */
struct hunt {
	struct symbol_path *path;
	const struct store_request *request;
	string_list *troubles;
	const char *name;
	char *entries[FORM_COUNT]; /* all NULL without a usable key */
	text_vec caches;           /* the stores that get a copy of what the current place has */
	bool has_tried_default_cache;
};

struct symbol_path *symbol_path_create(const text_vec *paths)
{
	struct symbol_path *path = xcalloc(1, sizeof *path);
	vec_each (text, paths)
		place_list_parse(&path->places, *text);
	static const char *const variables[] = {"_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH"};
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *value = process_environment(variables[i]);
		if (value)
			place_list_parse(&path->places, value);
	}
	path->default_cache = cache_default_folder();
	path->servers = xcalloc(path->places.count, sizeof *path->servers);
	mutex_init(&path->lock);
	condition_init(&path->request_done);
	return path;
}

void symbol_path_destroy(struct symbol_path *symbol_path)
{
	if (!symbol_path)
		return;
	for (size_t i = 0; i < symbol_path->places.count; i++)
		free(symbol_path->servers[i].silence);
	free(symbol_path->servers);
	place_list_deinit(&symbol_path->places);
	free(symbol_path->default_cache);
	mutex_deinit(&symbol_path->lock);
	condition_deinit(&symbol_path->request_done);
	free(symbol_path);
}

/* Always returns false. */
PRINTF_LIKE(2) static bool add_trouble(struct hunt *hunt, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = text_vformat(format, args);
	va_end(args);
	vec_push(hunt->troubles, text_printable(text));
	return false;
}

/* A cache that cannot be written costs only time, so that is no failure. */
static bool offer(struct hunt *hunt, const char *path)
{
	if (file_status_of(path).kind != FILE_REGULAR || !hunt->request->accept(hunt->request->context, path))
		return false;
	vec_each (cache, &hunt->caches) {
		AUTO_FREE char *copy = store_entry_path(*cache, hunt->entries[FORM_PLAIN]);
		struct error ignored;
		if (!files_are_same(path, copy))
			cache_store(path, path, copy, &ignored);
	}
	return true;
}

/* The store that takes what must be downloaded or expanded before it can be judged; or NULL. */
static const char *landing_store(struct hunt *hunt)
{
	struct error err = {.text = "neither XDG_CACHE_HOME nor HOME is set"};
	vec_each (cache, &hunt->caches)
		if (directory_create(*cache, &err))
			return *cache;
	if (hunt->path->default_cache && directory_create(hunt->path->default_cache, &err))
		return hunt->path->default_cache;
	add_trouble(hunt, "no cache for %s: %s", hunt->name, err.text);
	return NULL;
}

/* Any other landing store is on the path, and so has been searched. */
static bool has_landed_before(struct hunt *hunt, const char *landing)
{
	if (landing != hunt->path->default_cache || hunt->has_tried_default_cache)
		return false;
	hunt->has_tried_default_cache = true;
	AUTO_FREE char *path = store_entry_path(landing, hunt->entries[FORM_PLAIN]);
	return offer(hunt, path);
}

static bool land(struct hunt *hunt, const char *landing, const char *from, const char *from_name)
{
	AUTO_FREE char *path = store_entry_path(landing, hunt->entries[FORM_PLAIN]);
	struct error err;
	if (!cache_store(from, from_name, path, &err))
		return add_trouble(hunt, "%s", err.text);
	if (offer(hunt, path))
		return true;
	cache_remove(path);
	return add_trouble(hunt, "%s is not the file that was asked for", from_name);
}

static bool try_file(struct hunt *hunt, const char *path)
{
	if (!hunt->entries[FORM_PLAIN] || !file_is_cabinet(path))
		return offer(hunt, path);
	const char *landing = landing_store(hunt);
	return landing && (has_landed_before(hunt, landing) || land(hunt, landing, path, path));
}

/* A server has no say over which local files are read, so only a local store's pointer is followed. */
static bool try_pointer(struct hunt *hunt, const char *path, const char *url)
{
	byte_vec content = {0};
	struct error err;
	bool is_read = file_read_all(path, MAX_POINTER_SIZE, &content, &err);
	AUTO_FREE char *text = is_read ? text_from_file_content(content.items, content.count) : NULL;
	vec_free(&content);
	char *rest = text;
	const char *line = text ? text_take_line(&rest) : NULL;
	const char *name = url ? url : path;
	if (line && text_starts_with(line, "MSG:"))
		return add_trouble(hunt, "%s says: %.*s", name, MAX_MESSAGE_SIZE, line + strlen("MSG:"));
	if (!line || !text_starts_with(line, "PATH:"))
		return add_trouble(hunt, "%s is not a readable pointer", name);
	const char *target = line + strlen("PATH:");
	if (url)
		return add_trouble(hunt, "%s points to %.*s, but a server's pointers are not followed", url,
				   MAX_MESSAGE_SIZE, target);
	AUTO_FREE char *folder = path_directory(path);
	AUTO_FREE char *found = path_find_any_case(folder, target);
	if (!found)
		return add_trouble(hunt, "%s points to %.*s, which is missing", path, MAX_MESSAGE_SIZE, target);
	return try_file(hunt, found);
}

static bool search_store(struct hunt *hunt, const char *store)
{
	for (enum form form = 0; form < FORM_COUNT; form++) {
		if (!hunt->entries[form] || form == FORM_LOWER_CASE)
			continue;
		AUTO_FREE char *path = store_entry_path(store, hunt->entries[form]);
		if (file_status_of(path).kind == FILE_REGULAR &&
		    (form == FORM_POINTER ? try_pointer(hunt, path, NULL) : try_file(hunt, path)))
			return true;
	}
	return false;
}

static bool is_file_name(const char *name)
{
	return *name && strlen(name) <= MAX_NAME_SIZE && !strpbrk(name, "/\\") && !text_equal(name, ".") &&
	       !text_equal(name, "..") && !text_equal_any_case(name, SCRATCH_NAME);
}

static bool try_in_folder(struct hunt *hunt, const char *folder, const char *subfolder)
{
	AUTO_FREE char *relative = path_join(subfolder, hunt->name);
	AUTO_FREE char *path = path_find_any_case(folder, relative);
	return path && try_file(hunt, path);
}

/* Windows wants a pingme.txt before it takes a folder for a store, but looking costs nothing. */
static bool search_folder(struct hunt *hunt, const char *folder)
{
	if (try_in_folder(hunt, folder, ""))
		return true;
	const char *extension = hunt->request->image_extension;
	if (extension && is_file_name(extension)) {
		AUTO_FREE char *nested = path_join("symbols", extension);
		if (try_in_folder(hunt, folder, extension) || try_in_folder(hunt, folder, nested))
			return true;
	}
	return search_store(hunt, folder);
}

static enum http_result get_in_turn(struct symbol_path *path, struct server *server, const char *url,
				    struct output *output, uint64_t max_size, struct error *err)
{
	enum http_result result = HTTP_NO_ANSWER;
	mutex_lock(&path->lock);
	while (path->requests == MAX_REQUESTS_AT_ONCE)
		condition_wait(&path->request_done, &path->lock);
	if (server->silence) {
		error_set(err, ERR_IO, "the server was not asked again after: %s", server->silence);
	} else {
		path->requests++;
		mutex_unlock(&path->lock);
		result = http_get(url, output, max_size, err);
		mutex_lock(&path->lock);
		path->requests--;
		if (result == HTTP_NO_ANSWER && !server->silence)
			server->silence = xstrdup(err->text);
		condition_wake_all(&path->request_done);
	}
	mutex_unlock(&path->lock);
	return result;
}

/* One hunt's dealings with one server. */
struct visit {
	struct hunt *hunt;
	struct server *server;
	const char *url, *landing;
};

/* After HTTP_OK, the caller discards `scratch`. */
static enum http_result download(const struct visit *visit, const char *url, uint64_t max_size, struct output *scratch)
{
	AUTO_FREE char *path = path_join(visit->landing, SCRATCH_NAME);
	struct error err;
	enum http_result result = HTTP_FAILED;
	if (output_open(scratch, path, false, &err)) {
		if (scratch->temporary_path)
			result = get_in_turn(visit->hunt->path, visit->server, url, scratch, max_size, &err);
		else
			error_set(&err, ERR_IO, "%s is in the way", path);
		if (result != HTTP_OK)
			output_discard(scratch);
	}
	if (result != HTTP_OK && result != HTTP_NOT_FOUND)
		add_trouble(visit->hunt, "%s", err.text);
	return result;
}

static enum http_result fetch_form(const struct visit *visit, enum form form, enum tiers tiers)
{
	struct hunt *hunt = visit->hunt;
	if (!hunt->entries[form])
		return HTTP_NOT_FOUND;
	AUTO_FREE char *tiered = store_second_tier(hunt->entries[form]);
	AUTO_FREE char *url = url_join(visit->url, tiers == TWO_TIERS ? tiered : hunt->entries[form]);
	struct output scratch;
	enum http_result result =
		download(visit, url, form == FORM_POINTER ? MAX_POINTER_SIZE : MAX_STORED_SIZE, &scratch);
	if (result != HTTP_OK)
		return result;
	AUTO_FREE char *name = url_printable(url);
	bool is_accepted = form == FORM_POINTER ? try_pointer(hunt, scratch.temporary_path, name)
						: land(hunt, visit->landing, scratch.temporary_path, name);
	output_discard(&scratch);
	return is_accepted ? HTTP_OK : HTTP_FAILED;
}

static enum http_result fetch(const struct visit *visit, enum tiers tiers)
{
	enum http_result result = HTTP_NOT_FOUND;
	for (enum form form = 0; form < FORM_COUNT && result == HTTP_NOT_FOUND; form++)
		result = fetch_form(visit, form, tiers);
	return result;
}

static enum tiers ask_tiers(const struct visit *visit)
{
	AUTO_FREE char *url = url_join(visit->url, "index2.txt");
	struct output scratch;
	if (download(visit, url, MAX_POINTER_SIZE, &scratch) != HTTP_OK)
		return ONE_TIER;
	output_discard(&scratch);
	return TWO_TIERS;
}

static bool search_server(struct hunt *hunt, const char *url, struct server *server)
{
	struct visit visit = {hunt, server, url, landing_store(hunt)};
	if (!visit.landing)
		return false;
	if (has_landed_before(hunt, visit.landing))
		return true;
	enum tiers tiers = server->tiers;
	enum http_result result = fetch(&visit, tiers);
	if (result == HTTP_NOT_FOUND && tiers == TIERS_UNKNOWN) { /* few have two tiers, so ask only after a miss */
		server->tiers = tiers = ask_tiers(&visit);
		if (tiers == TWO_TIERS)
			result = fetch(&visit, tiers);
	}
	return result == HTTP_OK;
}

static const char *location_of(const struct symbol_path *path, const struct place *place)
{
	return *place->location ? place->location : path->default_cache;
}

static bool search_place(struct hunt *hunt, const struct place *place)
{
	struct symbol_path *path = hunt->path;
	const char *location = location_of(path, place);
	if (!location || (!hunt->entries[FORM_PLAIN] && place->kind != PLACE_FOLDER))
		return false;
	hunt->caches.count = 0;
	for (const struct place *left = path->places.items; left < place && hunt->entries[FORM_PLAIN]; left++)
		if ((left->kind == PLACE_CACHE || (left->kind == PLACE_STORE && left->element == place->element)) &&
		    location_of(path, left))
			vec_push(&hunt->caches, location_of(path, left));
	if (place->kind == PLACE_SERVER)
		return search_server(hunt, location, &path->servers[place - path->places.items]);
	return place->kind == PLACE_FOLDER ? search_folder(hunt, location) : search_store(hunt, location);
}

/* Servers may mind the case: a PDB's key is in upper case, and so is the timestamp that opens an image's. */
static void spell_entries(struct hunt *hunt)
{
	const char *name = hunt->name;
	AUTO_FREE char *key = xstrdup(hunt->request->key);
	size_t size = strlen(key);
	if (!size || size > MAX_NAME_SIZE || strspn(key, "0123456789abcdefABCDEF") != size)
		return;
	bool is_pdb = size > GUID_DIGITS;
	for (size_t i = 0; i < size; i++)
		key[i] = (char)(is_pdb || i < TIMESTAMP_DIGITS ? toupper(key[i]) : tolower(key[i]));
	char **entries = hunt->entries;
	entries[FORM_PLAIN] = text_format("%s/%s/%s", name, key, name);
	entries[FORM_CABINET] = text_format("%s/%s/%.*s_", name, key, (int)strlen(name) - 1, name);
	entries[FORM_MSFZ] = is_pdb ? text_format("%s/%s/msfz0/%s", name, key, name) : NULL;
	entries[FORM_POINTER] = text_format("%s/%s/file.ptr", name, key);
	entries[FORM_LOWER_CASE] = xstrdup(entries[FORM_PLAIN]);
	for (char *letter = entries[FORM_LOWER_CASE]; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
}

bool symbol_path_find(struct symbol_path *symbol_path, const struct store_request *request, string_list *troubles)
{
	struct hunt hunt = {
		.path = symbol_path, .request = request, .troubles = troubles, .name = path_base_name(request->name)};
	if (!is_file_name(hunt.name))
		return false;
	spell_entries(&hunt);
	bool is_found = false;
	for (size_t i = 0; i < symbol_path->places.count && !is_found; i++)
		is_found = search_place(&hunt, &symbol_path->places.items[i]);
	for (size_t i = 0; i < FORM_COUNT; i++)
		free(hunt.entries[i]);
	vec_free(&hunt.caches);
	return is_found;
}
