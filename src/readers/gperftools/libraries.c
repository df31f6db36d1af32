#include "readers/gperftools/libraries.h"

#include <ctype.h>
#include <limits.h>

#include "profile/module_kind.h"
#include "readers/foreign.h"

static char *skip_spaces(char *text)
{
	return text + strspn(text, " \t");
}

static bool take_hex(char **text, uint64_t *value)
{
	char *start = skip_spaces(*text);
	if (!isxdigit((unsigned char)*start))
		return false;
	*value = strtoull(start, text, 16);
	return true;
}

static char *skip_word(char *text)
{
	text = skip_spaces(text);
	return text + strcspn(text, " \t");
}

/*
 * A line is either as in /proc/PID/maps, "START-END PERMISSIONS OFFSET DEVICE INODE PATH", or brief:
 * "START-END: PATH (@OFFSET) BUILD_ID", where the last two are optional. Returns the path, which may hold spaces.
 */
static char *parse_line(char *line, struct stated_mapping *mapping, const char **build_id)
{
	if (!take_hex(&line, &mapping->start) || *line++ != '-' || !take_hex(&line, &mapping->limit))
		return NULL;
	bool is_brief = *line == ':';
	line = skip_spaces(line + is_brief);
	if (!is_brief) {
		size_t length = strspn(line, "rwxps-");
		if (length < 3 || !memchr(line, 'x', length))
			return NULL;
		line += length;
		return take_hex(&line, &mapping->offset) ? skip_spaces(skip_word(skip_word(line))) : NULL;
	}
	char *rest = strstr(line, " (@");
	if (rest) {
		*rest = '\0';
		rest += strlen(" (@");
		if (take_hex(&rest, &mapping->offset) && *rest == ')')
			*build_id = skip_spaces(rest + 1);
	}
	return line;
}

struct path_variables {
	struct intern_table names;
	text_vec values;
};

/* A line "name=value" defines what "$name" stands for at the start of later paths. */
static void define_variable(struct path_variables *variables, char *line)
{
	size_t length = strcspn(line, "= \t");
	if (line[length] != '=')
		return;
	uint32_t id = intern(&variables->names, line, length);
	if (id >= variables->values.count)
		vec_push(&variables->values, NULL);
	variables->values.items[id] = line + length + 1;
}

static char *expand_path(struct path_variables *variables, const char *path)
{
	size_t length = strcspn(path, "/\\");
	uint32_t id = *path == '$' ? intern_find(&variables->names, path + 1, length - 1) : NO_ID;
	bool is_defined = id < variables->values.count && strnlen(variables->values.items[id], PATH_MAX) < PATH_MAX;
	return is_defined ? text_format("%s%s", variables->values.items[id], path + length) : xstrdup(path);
}

void libraries_parse(struct libraries *libraries, struct profile *profile, char *text)
{
	*libraries = (struct libraries){.profile = profile};
	struct path_variables variables = {0};
	bool has_program = false;
	for (char *line; (line = text_take_line(&text));) {
		struct stated_mapping stated = {0};
		const char *build_id = "";
		const char *stated_path = parse_line(line, &stated, &build_id);
		if (!stated_path) {
			define_variable(&variables, line);
			continue;
		}
		AUTO_FREE char *path = expand_path(&variables, stated_path);
		stated.path = profile_intern(profile, path);
		stated.build_id = profile_intern(profile, build_id);
		stated.is_first =
			!has_program && module_kind_of(path, false) == MODULE_FILE && !path_is_shared_library(path);
		has_program |= stated.is_first;
		struct module module = module_from_stated_mapping(profile, &stated);
		address_space_map(&libraries->space,
				  (struct mapping){stated.start, stated.limit, module.range.first_offset,
						   profile_add_module(profile, &module), true, 0});
	}
	intern_table_deinit(&variables.names);
	vec_free(&variables.values);
}

uint32_t libraries_locate(const struct libraries *libraries, uint64_t address)
{
	const struct mapping *mapping = address_space_find(libraries->space, address);
	struct location location = {.module = NO_ID, .offset = address};
	if (mapping)
		location = (struct location){.module = mapping->backing,
					     .offset = address - mapping->start + mapping->offset};
	return profile_add_location(libraries->profile, location);
}

const char *libraries_path_at(const struct libraries *libraries, uint64_t address)
{
	const struct mapping *mapping = address_space_find(libraries->space, address);
	return mapping ? profile_text(libraries->profile, libraries->profile->modules.items[mapping->backing].path)
		       : "";
}

void libraries_deinit(struct libraries *libraries)
{
	address_space_release(libraries->space);
}
