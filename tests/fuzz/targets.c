/* A libFuzzer target for each parser of ours. TOPPROF_FUZZ_TARGET names the one to run; scripts/fuzz runs them all. */
#include <stdio.h>

#include "base/output.h"
#include "base/process.h"
#include "readers/etl/xpress.h"
#include "readers/perf/jitdump.h"
#include "readers/reader.h"
#include "symbolize/go/table.h"
#include "symbolize/pe/pe_lookup.h"
#include "writers/writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); /* NOLINT(readability-identifier-naming) */

enum { MAX_FRAMES = 64, MAX_FUNCTIONS = 64, BYTES_PER_FUNCTION = 64, STEP = 3 };

/* For the parsers that take a path. The file lies in the current folder, which is the target's own. */
static const char *as_file(struct cursor input)
{
	FILE *file = fopen("input", "wb");
	if (!file || fwrite(input.data, 1, input.size, file) != input.size || fclose(file))
		abort();
	return "input";
}

static void write_nowhere(const struct profile *profile)
{
	struct error err;
	struct output output;
	if (!output_open(&output, "/dev/null", true, &err))
		abort();
	writers[0]->write(profile, &(struct write_request){.jobs = 1}, &output, &err);
	output_discard(&output);
}

/* The seeds decide the format. */
static void fuzz_reader(struct cursor input)
{
	struct error err;
	struct source *source = source_from_memory("input", input.data, input.size, &err);
	const struct reader *reader = source ? reader_for(source, &err) : NULL;
	if (reader) {
		struct selection selection = {.labels = input.size % 2 ? UINT8_MAX : 0, .tallies_processes = true};
		struct warnings warnings = {0};
		struct read_request request = {.selection = &selection, .jobs = 1, .warnings = &warnings};
		struct read_result result = {0};
		if (reader->read(source, &request, &result, &err))
			write_nowhere(result.profile);
		profile_destroy(result.profile);
		tally_deinit(&result.tally);
		warnings_deinit(&warnings);
	}
	source_close(source);
}

static void fuzz_xpress(struct cursor input)
{
	size_t size = cursor_u16(&input);
	AUTO_FREE uint8_t *out = xmalloc(size);
	xpress_expand(input, out, size);
}

static void fuzz_windows_file(struct cursor input)
{
	struct error err;
	struct pe_lookup *lookup = pe_lookup_open(as_file(input), true, &err);
	if (!lookup)
		return;
	size_t count, frame_count;
	const struct listed_symbol *symbols = pe_lookup_symbols(lookup, &count);
	for (size_t i = 0; i < count && i < MAX_FUNCTIONS; i++)
		for (uint64_t offset = 0; offset < BYTES_PER_FUNCTION; offset += STEP)
			pe_lookup_frames(lookup, symbols[i].rva + offset, &frame_count);
	pe_lookup_close(lookup);
}

/* The input is the address of some code, then regions: address, whether writable, size, bytes. */
static void fuzz_go_tables(struct cursor input)
{
	uint64_t address = cursor_u64(&input);
	struct go_region regions[4];
	size_t count = 0;
	for (; count < ARRAY_SIZE(regions) && cursor_left(&input); count++) {
		regions[count].address = cursor_u64(&input);
		regions[count].is_writable = cursor_u32(&input);
		regions[count].bytes = cursor_split(&input, cursor_u32(&input));
	}
	struct error err;
	struct go_table *table = go_table_open(regions, count, 0, &err);
	if (!table)
		return;
	struct go_function function;
	struct source_frame frames[MAX_FRAMES];
	for (size_t i = 0; i < MAX_FUNCTIONS && go_table_function(table, address, &function); i++) {
		for (uint64_t offset = 0; offset < BYTES_PER_FUNCTION; offset += STEP) {
			go_table_frame_size(table, &function, address + offset);
			go_table_frames(table, address + offset, frames, MAX_FRAMES);
		}
		address = function.end;
	}
	go_table_close(table);
}

static void fuzz_jitdump(struct cursor input)
{
	struct jitdump dump = {0};
	struct code_names names = {0};
	if (!jitdump_open(&dump, as_file(input)))
		return;
	jitdump_list_names(&dump, &names);
	code_names_settle(&names);
	code_names_deinit(&names);
	jitdump_close(&dump);
}

static void fuzz_perf_map(struct cursor input)
{
	struct code_names names = {0};
	code_names_add_map(&names, input);
	code_names_settle(&names);
	code_names_deinit(&names);
}

static const struct {
	const char *name;
	void (*run)(struct cursor input);
} targets[] = {
	{"perf", fuzz_reader},     {"etl", fuzz_reader},        {"pprof", fuzz_reader},    {"gperftools", fuzz_reader},
	{"xpress", fuzz_xpress},   {"pdb", fuzz_windows_file},  {"pe", fuzz_windows_file}, {"go", fuzz_go_tables},
	{"jitdump", fuzz_jitdump}, {"perf-map", fuzz_perf_map},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) /* NOLINT(readability-identifier-naming) */
{
	const char *name = process_environment("TOPPROF_FUZZ_TARGET");
	for (size_t i = 0; name && i < ARRAY_SIZE(targets); i++)
		if (text_equal(targets[i].name, name)) {
			targets[i].run(cursor_over(data, size));
			return 0;
		}
	process_abort("TOPPROF_FUZZ_TARGET names no target");
}
