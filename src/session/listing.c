#include "session/listing.h"

#include <inttypes.h>

static void add_cell(text_buffer *table, const char *text, char separator)
{
	AUTO_FREE char *printable = text_printable(text && *text ? text : "-");
	text_append(table, "%s%c", printable, separator);
}

static int compare_processes(const void *a, const void *b)
{
	const struct process_tally *left = a, *right = b;
	if (left->samples != right->samples)
		return COMPARE(right->samples, left->samples);
	return left->pid != right->pid ? COMPARE(left->pid, right->pid) : strcmp(left->name, right->name);
}

static void add_id(text_buffer *table, int32_t id)
{
	AUTO_FREE char *text = id < 0 ? NULL : text_format("%" PRId32, id);
	add_cell(table, text, '\t');
}

static void list_processes(struct loaded_profile *loaded, text_buffer *table)
{
	vec_sort(&loaded->tally.processes, compare_processes);
	text_append(table, "SAMPLES\tPID\tNAME\tCOMMAND\n");
	vec_each (process, &loaded->tally.processes) {
		text_append(table, "%" PRIu64 "\t", process->samples);
		add_id(table, process->pid);
		add_cell(table, process->name, '\t');
		add_cell(table, process->command, '\n');
	}
}

static int compare_threads(const void *a, const void *b)
{
	const struct thread_tally *left = a, *right = b;
	if (left->samples != right->samples)
		return COMPARE(right->samples, left->samples);
	if (left->pid != right->pid)
		return COMPARE(left->pid, right->pid);
	if (left->tid != right->tid)
		return COMPARE(left->tid, right->tid);
	int order = strcmp(left->process, right->process);
	return order ? order : strcmp(left->name, right->name);
}

static void list_threads(struct loaded_profile *loaded, text_buffer *table)
{
	vec_sort(&loaded->tally.threads, compare_threads);
	text_append(table, "SAMPLES\tPID\tTID\tPROCESS\tNAME\n");
	vec_each (thread, &loaded->tally.threads) {
		text_append(table, "%" PRIu64 "\t", thread->samples);
		add_id(table, thread->pid);
		add_id(table, thread->tid);
		add_cell(table, thread->process, '\t');
		add_cell(table, thread->name, '\n');
	}
}

static void list_modules(const struct loaded_profile *loaded, text_buffer *table)
{
	const struct profile *profile = loaded->profile;
	text_append(table, "SAMPLES\tPATH\tIDENTITY\tSYMBOLS\tDETAIL\n");
	vec_each (row, &loaded->statistics.modules) {
		static const struct module none = {0};
		const struct module *module = row->module ? row->module : &none;
		AUTO_FREE char *detail = text_format("%s%s%s", profile_text(profile, module->outcome.symbol_file),
						     module->outcome.symbol_file && module->outcome.problem ? "; " : "",
						     profile_text(profile, module->outcome.problem));
		text_append(table, "%" PRIu64 "\t", row->leaf_samples);
		add_cell(table, row->path, '\t');
		add_cell(table, profile_text(profile, module->build_id), '\t');
		add_cell(table, module->outcome.symbols, '\t');
		add_cell(table, detail, '\n');
	}
}

bool listing_write(enum listing listing, struct loaded_profile *loaded, struct output *output, struct error *err)
{
	const char *tasks = listing == LIST_THREADS ? "threads" : "processes";
	if (listing != LIST_MODULES && loaded->has_profile_input)
		return error_set(err, ERR_UNSUPPORTED,
				 "--list %s needs recordings: a profile does not say which %s it came from", tasks,
				 tasks);
	text_buffer table = {0};
	if (listing == LIST_PROCESSES)
		list_processes(loaded, &table);
	else if (listing == LIST_THREADS)
		list_threads(loaded, &table);
	else
		list_modules(loaded, &table);
	bool ok = output_write(output, table.items, table.count, err);
	vec_free(&table);
	return ok;
}
