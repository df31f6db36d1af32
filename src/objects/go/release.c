#include "objects/go/release.h"

#include "base/text.h"

/* The last release whose runtime and linker the reader was compared and tested with. */
enum { KNOWN_MAJOR = 1, KNOWN_MINOR = 27 };

enum { HEADER_SIZE = 32, FLAGS_OFFSET = 15, FLAG_STRINGS_FOLLOW = 2, MAX_DIGITS = 6 };

struct release {
	unsigned major, minor;
};

struct cursor go_build_info_find(struct cursor data)
{
	return cursor_find(data, "\xff Go buildinf:");
}

/* Empty before Go 1.18, whose header points to the version instead of being followed by it. */
static struct cursor version_text(struct cursor build_info)
{
	struct cursor flags = cursor_at(build_info, FLAGS_OFFSET);
	if (!(cursor_u8(&flags) & FLAG_STRINGS_FOLLOW))
		return cursor_over(NULL, 0);
	cursor_skip(&build_info, HEADER_SIZE);
	uint64_t length = cursor_uleb(&build_info);
	return cursor_split(&build_info, length);
}

static bool skip_word(struct cursor *text, const char *word)
{
	return cursor_starts_with(*text, word, strlen(word)) && cursor_take(text, strlen(word));
}

static unsigned read_number(struct cursor *text)
{
	unsigned number = 0;
	for (unsigned digits = 0; digits < MAX_DIGITS && cursor_left(text) && isdigit(text->data[text->pos]); digits++)
		number = number * 10 + (unsigned)(cursor_u8(text) - '0');
	return number;
}

/* Reads "go1.27.3", "go1.28rc1" and "devel go1.28-0a1b2c". Anything else gives zeros. */
static struct release parse_release(struct cursor text)
{
	struct release release = {0};
	skip_word(&text, "devel ");
	if (skip_word(&text, "go"))
		release.major = read_number(&text);
	if (release.major && skip_word(&text, "."))
		release.minor = read_number(&text);
	return release;
}

char *go_release_warning(struct cursor build_info, const char *path)
{
	struct release release = parse_release(version_text(build_info));
	if (release.major < KNOWN_MAJOR || (release.major == KNOWN_MAJOR && release.minor <= KNOWN_MINOR))
		return NULL;
	return text_format("%s was built with Go %u.%u, which is newer than any release that topprof knows (up to "
			   "%d.%d), so its names and callers may be wrong; check the profile, or update topprof",
			   path, release.major, release.minor, KNOWN_MAJOR, KNOWN_MINOR);
}

char *go_main_package(struct cursor build_info)
{
	enum { SENTINEL_SIZE = 16 };
	if (!version_text(build_info).size)
		return NULL;
	cursor_skip(&build_info, HEADER_SIZE);
	uint64_t version_length = cursor_uleb(&build_info);
	cursor_skip(&build_info, version_length);
	uint64_t length = cursor_uleb(&build_info);
	struct cursor text = cursor_split(&build_info, length);
	cursor_skip(&text, SENTINEL_SIZE);
	if (text.failed || !skip_word(&text, "path\t"))
		return NULL;
	const char *start = (const char *)text.data + text.pos;
	const char *end = memchr(start, '\n', cursor_left(&text));
	return end ? xstrndup(start, (size_t)(end - start)) : NULL;
}
