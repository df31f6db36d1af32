#include "objects/kallsyms.h"

#include "base/cursor.h"
#include "base/intern.h"
#include "base/os/file.h"
#include "base/os/thread.h"

enum { MAX_KALLSYMS_SIZE = 512 << 20 };

struct kallsyms_line {
	uint64_t address;
	char type;
	const char *name, *module;
};

/* "ADDRESS TYPE NAME [MODULE]". Cuts the line into its words. */
static bool parse_line(char *line, struct kallsyms_line *entry)
{
	struct cursor text = cursor_over(line, strlen(line));
	entry->address = cursor_hex(&text);
	char *rest = line + text.pos;
	if (text.failed || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;
	entry->type = rest[1];
	entry->name = rest + 3;
	char *name_end = rest + 3 + strcspn(entry->name, " \t");
	char *module = *name_end ? strchr(name_end, '[') : NULL;
	if (module)
		module[strcspn(module, "]")] = '\0';
	entry->module = module ? module + 1 : "";
	*name_end = '\0';
	return *entry->name;
}

static void note_landmark(struct kallsyms *kallsyms, const struct kallsyms_line *entry)
{
	if (text_equal(entry->name, "_text"))
		kallsyms->text = entry->address;
	else if (text_equal(entry->name, "_stext"))
		kallsyms->stext = entry->address;
	else if (text_equal(entry->name, "_etext"))
		kallsyms->etext = entry->address;
	else if (text_equal(entry->name, "_edata"))
		kallsyms->edata = entry->address;
}

/* Data and the marks at the end of code cover nothing, but they do end the function before them. */
static struct symbol symbol_of(const struct kallsyms_line *entry)
{
	bool is_end_mark = text_starts_with(entry->name, "_e") &&
			   (text_equal(entry->name, "_etext") || text_equal(entry->name, "_einittext"));
	bool is_code = strchr("tTwW", entry->type) && !is_end_mark;
	enum symbol_binding binding = entry->type == 'T' ? SYMBOL_GLOBAL : SYMBOL_WEAK;
	return (struct symbol){.address = entry->address,
			       .end = is_code ? UINT64_MAX : entry->address,
			       .name = entry->name,
			       .binding = entry->type == 't' ? SYMBOL_LOCAL : binding,
			       .is_open_ended = true};
}

/* Nothing says where a part's last function ends, so it gets the rest of its page. */
static void finish_part(struct symbol_table *functions)
{
	uint64_t last = 0;
	vec_each (symbol, &functions->symbols)
		last = MAX(last, symbol->address);
	vec_each (symbol, &functions->symbols)
		symbol->end = MIN(symbol->end, (last | 0xfff) + 1);
	symbol_table_finish(functions);
}

/* False if no line is a symbol. */
static bool parse(struct kallsyms *kallsyms)
{
	struct intern_table modules = {0};
	bool has_symbols = false;
	uint32_t current = 0;
	char *rest = (char *)kallsyms->content.items;
	for (char *line; (line = text_take_line(&rest));) {
		struct kallsyms_line entry;
		if (!parse_line(line, &entry))
			continue;
		has_symbols = true;
		/* Mapping symbols and local labels would cut their function in two. */
		if (!entry.address || *entry.name == '$' || text_starts_with(entry.name, ".L"))
			continue;
		if (*entry.name == '_' && !*entry.module)
			note_landmark(kallsyms, &entry);
		if (!kallsyms->parts.count || !text_equal(entry.module, kallsyms->parts.items[current].module))
			current = intern_text(&modules, entry.module);
		if (current >= kallsyms->parts.count)
			vec_push(&kallsyms->parts, (struct kallsyms_part){.module = entry.module});
		vec_push(&kallsyms->parts.items[current].functions.symbols, symbol_of(&entry));
	}
	intern_table_deinit(&modules);
	vec_each (part, &kallsyms->parts)
		finish_part(&part->functions);
	kallsyms->is_hidden = !kallsyms->parts.count;
	return has_symbols;
}

static void kallsyms_destroy(struct kallsyms *kallsyms)
{
	vec_each (part, &kallsyms->parts)
		symbol_table_deinit(&part->functions);
	vec_free(&kallsyms->parts);
	vec_free(&kallsyms->content);
	free(kallsyms->path);
	free(kallsyms);
}

static struct kallsyms *kallsyms_read(const char *path, struct error *err)
{
	struct kallsyms *kallsyms = xcalloc(1, sizeof *kallsyms);
	kallsyms->path = xstrdup(path);
	if (file_read_all(path, MAX_KALLSYMS_SIZE, &kallsyms->content, err)) {
		if (parse(kallsyms))
			return kallsyms;
		error_set(err, ERR_CORRUPT, "%s: not a list of symbols like /proc/kallsyms", path);
	}
	kallsyms_destroy(kallsyms);
	return NULL;
}

struct symbol_table *kallsyms_functions(const struct kallsyms *kallsyms, const char *module)
{
	vec_each (part, &kallsyms->parts)
		if (text_equal(part->module, module))
			return &part->functions;
	return NULL;
}

struct kallsyms_files {
	struct mutex lock;
	VEC(struct kallsyms *) read;
};

struct kallsyms_files *kallsyms_files_create(void)
{
	struct kallsyms_files *files = xcalloc(1, sizeof *files);
	mutex_init(&files->lock);
	return files;
}

void kallsyms_files_destroy(struct kallsyms_files *files)
{
	vec_each (kallsyms, &files->read)
		kallsyms_destroy(*kallsyms);
	vec_free(&files->read);
	mutex_deinit(&files->lock);
	free(files);
}

const struct kallsyms *kallsyms_files_get(struct kallsyms_files *files, const char *path, struct error *err)
{
	struct kallsyms *found = NULL;
	mutex_lock(&files->lock);
	vec_each (kallsyms, &files->read)
		if (text_equal((*kallsyms)->path, path))
			found = *kallsyms;
	if (!found) {
		found = kallsyms_read(path, err);
		if (found)
			vec_push(&files->read, found);
	}
	mutex_unlock(&files->lock);
	return found;
}
