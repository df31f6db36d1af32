#include "readers/etl/diagsession_index.h"

#include "base/text.h"

enum { MAX_NAME_LENGTH = 1024 };
#define XML_SPACE " \t\r\n"

static char *unescape(const char *text, size_t length)
{
	static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
	char *result = xstrndup(text, MIN(length, (size_t)MAX_NAME_LENGTH)), *to = result;
	for (const char *from = result; *from; to++) {
		size_t i = 0;
		while (i < ARRAY_SIZE(entities) && !text_starts_with(from, entities[i]))
			i++;
		*to = *(i < ARRAY_SIZE(entities) ? &"&<>\"'"[i] : from);
		from += i < ARRAY_SIZE(entities) ? strlen(entities[i]) : 1;
	}
	*to = '\0';
	return result;
}

/* Takes one name="value" from a start tag. False at the tag's end. */
static bool take_attribute(const char **rest, char **name, char **value)
{
	const char *start = *rest + strspn(*rest, XML_SPACE);
	size_t length = strcspn(start, XML_SPACE "=<>");
	const char *quote = start + length + strspn(start + length, XML_SPACE "=");
	if (*quote != '"' && *quote != '\'')
		return false;
	const char *end = quote + 1 + strcspn(quote + 1, *quote == '"' ? "\"<" : "'<");
	if (*end != *quote)
		return false;
	*name = xstrndup(start, length);
	*value = unescape(quote + 1, (size_t)(end - quote) - 1);
	*rest = end + 1;
	return true;
}

static void replace_text(char **text, const char *value)
{
	free(*text);
	*text = xstrdup(value);
}

static struct session_resource parse_resource(const char **rest)
{
	struct session_resource resource = {.name = xstrdup(""), .prefix = xstrdup("")};
	for (char *name, *value; take_attribute(rest, &name, &value); free(name), free(value)) {
		if (text_equal(name, "Name"))
			replace_text(&resource.name, value);
		else if (text_equal(name, "ResourcePackageUriPrefix"))
			replace_text(&resource.prefix, value);
		else if (text_equal(name, "Type"))
			resource.is_trace = text_equal(value, "DiagnosticsHub.Resource.EtlFile");
		else if (text_equal(name, "CompressionOption"))
			resource.is_uncompressed = text_equal(value, "none");
	}
	return resource;
}

/* One program writes these files, and only one kind of element matters, so this looks for no other structure. */
void session_resources_parse(struct cursor xml, session_resources *resources)
{
	AUTO_FREE char *text = text_from_file_content(xml.data, xml.size);
	for (const char *rest = text; rest && (rest = strchr(rest, '<'));) {
		bool is_resource = text_starts_with(++rest, "Resource");
		rest += is_resource ? strlen("Resource") : 0;
		if (is_resource && strspn(rest, XML_SPACE))
			vec_push(resources, parse_resource(&rest));
	}
}

void session_resources_deinit(session_resources *resources)
{
	vec_each (resource, resources) {
		free(resource->name);
		free(resource->prefix);
	}
	vec_free(resources);
}

/*
 * A property set (MS-OLEPS) has a section of numbered values. Number 0 is a dictionary that names the others. Here its
 * names are those of entries, and the values are their aliases. All text is UTF-16.
 */
enum { FIRST_SECTION_POINTER = 44, DICTIONARY = 0, TYPE_COUNTED_STRING = 8, TYPE_WIDE_STRING = 31 };

struct property {
	uint64_t id;
	uint32_t offset;
};

typedef VEC(struct property) property_list;

static struct cursor find_value(struct cursor section, const property_list *properties, uint32_t id)
{
	size_t count = vec_count_up_to(properties, id);
	const struct property *found = count ? &properties->items[count - 1] : NULL;
	if (!found || found->id != id)
		return cursor_at(section, UINT64_MAX);
	return cursor_at(section, found->offset);
}

static char *utf16_text(struct cursor c)
{
	size_t units = 0;
	while (units < MAX_NAME_LENGTH && cursor_u16(&c))
		units++;
	text_buffer text = {0};
	text_append_utf16(&text, c.data, units);
	return text.items ? text.items : xstrdup("");
}

static struct cursor string_value(struct cursor value)
{
	uint32_t type = cursor_u32(&value), length = cursor_u32(&value);
	value.failed |= type != TYPE_COUNTED_STRING && type != TYPE_WIDE_STRING;
	return cursor_split_array(&value, length, type == TYPE_WIDE_STRING ? 2 : 1);
}

void session_aliases_parse(struct cursor property_set, session_aliases *aliases)
{
	cursor_seek(&property_set, FIRST_SECTION_POINTER);
	cursor_seek(&property_set, cursor_u32(&property_set));
	struct cursor section = cursor_split(&property_set, cursor_left(&property_set));
	struct cursor table = cursor_at(section, 4);
	property_list properties = {0};
	for (uint32_t left = cursor_u32(&table); left && cursor_left(&table) >= 8; left--) {
		uint32_t id = cursor_u32(&table);
		vec_push(&properties, (struct property){.id = id, .offset = cursor_u32(&table)});
	}
	vec_sort_by_key(&properties);
	/* Values that share their bytes could otherwise make a small set yield much text. */
	size_t room = section.size;
	struct cursor dictionary = find_value(section, &properties, DICTIONARY);
	for (uint32_t left = cursor_u32(&dictionary); left && !dictionary.failed; left--) {
		struct cursor value = string_value(find_value(section, &properties, cursor_u32(&dictionary)));
		uint32_t units = cursor_u32(&dictionary);
		struct cursor name = cursor_split_array(&dictionary, units, 2);
		cursor_skip(&dictionary, units % 2 ? 2 : 0);
		if (name.failed || value.failed || value.size > room)
			continue;
		room -= value.size;
		vec_push(aliases, (struct session_alias){utf16_text(name), utf16_text(value)});
	}
	vec_free(&properties);
}

void session_aliases_deinit(session_aliases *aliases)
{
	vec_each (alias, aliases) {
		free(alias->entry);
		free(alias->alias);
	}
	vec_free(aliases);
}
