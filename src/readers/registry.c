#include "readers/etl/etl.h"
#include "readers/gperftools/gperftools.h"
#include "readers/other_profiles.h"
#include "readers/perf/perf.h"
#include "readers/pprof.h"
#include "readers/reader.h"
#include "readers/redirection.h"
#include "readers/text/text.h"

static const struct reader *const readers[] = {
	&perf_reader,  &etl_reader,         &gperftools_cpu_reader, &gperftools_heap_reader,
	&pprof_reader, &perf_script_reader, &folded_reader};

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
	const char *magic;
	size_t size;
	const char *explanation;
} foreign_files[] = {
	{MAGIC("\177ELF"), "an ELF binary, not a recording; name it with --binary, or record it with `perf record -g`"},
	{MAGIC("MZ"), "a Windows binary, not a recording; name it with --binary"},
	{MAGIC("Microsoft C/C++"), "a PDB, not a recording; name it with --binary"},
	{MAGIC("PERFFILE"), "perf.data in its obsolete first version; record again with a perf from 2012 or later"},
	{MAGIC("SIMPLEPERF"), "simpleperf's report-sample output; give the perf.data that it was made from"},
	{MAGIC("DTiJ"), "a jitdump file, not a recording; give the perf.data that was recorded with it"},
	{MAGIC("version https://git-lfs"), "a Git LFS pointer; fetch the real file with `git lfs pull`"},
};

static const char *explain_foreign(struct cursor head)
{
	if (!head.size)
		return "empty; record with `perf record -g -o FILE COMMAND`, and see what perf prints";
	for (size_t i = 0; i < ARRAY_SIZE(foreign_files); i++)
		if (cursor_starts_with(head, foreign_files[i].magic, foreign_files[i].size))
			return foreign_files[i].explanation;
	if (redirection_has_damaged(head))
		return REDIRECTION_DAMAGE "; it cannot be repaired, so write it again with `-o FILE`";
	if (cursor_starts_with(head, "\xff\xfe", 2) || cursor_starts_with(head, "\xfe\xff", 2))
		return "text in UTF-16, which is not read; if it holds stacks, save it as UTF-8";
	if (!memchr(head.data, 0, head.size))
		return UNKNOWN_TEXT;
	return "in no known format; give the perf.data that `perf record` wrote, an .etl trace, or a pprof or "
	       "gperftools profile";
}

const struct reader *reader_for(const struct source *input, struct error *err)
{
	/* First, as several of these would pass for folded stacks. */
	const char *other = other_profile_explain(source_head(input));
	for (size_t i = 0; !other && i < ARRAY_SIZE(readers); i++)
		if (readers[i]->probe(source_head(input)))
			return readers[i];
	if (input->damage)
		error_set(err, ERR_CORRUPT, "%s: %s", input->name, input->damage);
	else
		error_set(err, ERR_UNSUPPORTED, "%s: this file is %s", input->name,
			  other ? other : explain_foreign(source_head(input)));
	return NULL;
}

char *reader_folder_entry(const char *folder)
{
	return perf_folder_entry(folder);
}
