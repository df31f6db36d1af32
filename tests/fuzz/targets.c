/* A libFuzzer target for each parser of ours. TOPPROF_FUZZ_TARGET names the one to run; scripts/fuzz runs them all. */
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/os/output.h"
#include "base/os/process.h"
#include "base/os/url.h"
#include "base/unpack.h"
#include "base/zip_directory.h"
#include "locate/debuginfod_urls.h"
#include "locate/headers_file.h"
#include "locate/retry_after.h"
#include "objects/code/flow_graph.h"
#include "objects/dwarf/cfi.h"
#include "objects/elf/elf_functions.h"
#include "objects/elf/elf_object.h"
#include "objects/go/table.h"
#include "objects/pe/pe_functions.h"
#include "objects/pe/pe_object.h"
#include "profile/validate.h"
#include "readers/etl/diagsession.h"
#include "readers/etl/diagsession_index.h"
#include "readers/etl/lznt1.h"
#include "readers/etl/xpress.h"
#include "readers/etl/xpress_huffman.h"
#include "readers/perf/jitdump.h"
#include "readers/perf/simpleperf.h"
#include "readers/reader.h"
#include "session/partial.h"
#include "symbolize/demangle.h"
#include "symbolize/pe_lookup.h"
#include "symbolize/symbolize.h"
#include "unwind/steps.h"
#include "unwind/unwinder.h"
#include "unwind/walk_faults.h"
#include "writers/source_text.h"
#include "writers/writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); /* NOLINT(readability-identifier-naming) */

enum { MAX_FRAMES = 64, MAX_FUNCTIONS = 64, BYTES_PER_FUNCTION = 64, MAX_ADDRESSES = 256, STEP = 3 };
#define JIT_CODE 0x7f0000000000

/* For the parsers that take a path. The file lies in the current folder, which is the target's own. */
static const char *as_file(struct cursor input)
{
	FILE *file = fopen("input", "wb");
	if (!file || fwrite(input.data, 1, input.size, file) != input.size || fclose(file))
		abort();
	return "input";
}

static void write_in_every_format(const struct profile *profile)
{
	AUTO_FREE bool *is_program = xcalloc(profile->modules.count, sizeof *is_program);
	for (size_t i = 0; i < profile->modules.count; i++)
		is_program[i] = module_is_file(&profile->modules.items[i]);
	for (const struct writer *const *writer = writers; *writer && !profile->overflowed; writer++) {
		struct error err;
		struct output output;
		if (!output_open(&output, "/dev/null", true, &err))
			abort();
		struct warnings warnings = {0};
		struct execution execution = {.count_per_sample = 1};
		struct write_request request = {
			.jobs = 1, .is_program = is_program, .execution = &execution, .warnings = &warnings};
		(*writer)->write(profile, &request, &output, &err);
		warnings_deinit(&warnings);
		output_discard(&output);
	}
}

/* The seeds decide the format, and the input's size the options. Binaries for unwinding lie in the current folder. */
static void fuzz_reader(struct cursor input)
{
	struct error err;
	struct source *source = source_from_memory("input", input.data, input.size, &err);
	const struct reader *reader = source ? reader_for(source, &err) : NULL;
	if (reader) {
		struct selection selection = {
			.labels = input.size % 3 ? 0 : UINT8_MAX, .tallies_processes = true, .counts_branches = true};
		struct binaries *binaries = binaries_create(&(struct binaries_settings){0}, &err);
		binaries_add_input_folder(binaries, ".");
		struct warnings warnings = {0};
		struct read_request request = {
			.selection = &selection,
			.unwinder = unwinder_create(binaries, (struct unwinder_settings){true, 1, .demangle = demangle},
						    &warnings),
			.jobs = 1,
			.warnings = &warnings};
		struct read_result result = {0};
		if (reader->read(source, &request, &result, &err)) {
			if (!profile_validate(result.profile, &err))
				process_abort(err.text);
			write_in_every_format(result.profile);
		}
		unwinder_destroy(request.unwinder);
		profile_destroy(result.profile);
		tally_deinit(&result.tally);
		warnings_deinit(&warnings);
		binaries_destroy(binaries);
	}
	source_close(source);
}

static void fuzz_xpress(struct cursor input)
{
	size_t size = cursor_u16(&input);
	AUTO_FREE uint8_t *out = xmalloc(size);
	xpress_decompress(input, out, size);
}

/* Large enough for several blocks. */
static size_t take_output_size(struct cursor *input)
{
	return cursor_u32(input) % (1 << 18);
}

static void fuzz_xpress_huffman(struct cursor input)
{
	size_t size = take_output_size(&input);
	AUTO_FREE uint8_t *out = xmalloc(size);
	xpress_huffman_decompress(input, out, size);
}

static void fuzz_lznt1(struct cursor input)
{
	size_t size = take_output_size(&input);
	AUTO_FREE uint8_t *out = xmalloc(size);
	lznt1_decompress(input, out, size);
}

/* Reads every member, and not only those that a profile needs. */
static void fuzz_diagsession(struct cursor input)
{
	struct error err;
	struct warnings warnings = {0};
	archive_members members = {0};
	byte_vec content = {0};
	struct source *source = source_from_memory("input", input.data, input.size, &err);
	struct diagsession *session = source && source->seekable ? diagsession_open(source, &members, &warnings,
										    &(struct read_result){0}, &err)
								 : NULL;
	for (size_t i = 0; session && i < members.count; i++) {
		struct source *member = diagsession_open_member(session, &members.items[i], &err);
		if (member && source_read_range(member, 0, 1 << 20, &content, &err))
			source_has_gap(member, 0, content.count);
		source_close(member);
	}
	diagsession_close(session);
	source_close(source);
	vec_free(&content);
	archive_members_deinit(&members);
	warnings_deinit(&warnings);
}

static void fuzz_compression(struct cursor input)
{
	struct error err;
	byte_vec content = {0};
	struct source *source = source_from_memory("input", input.data, input.size, &err);
	if (source)
		source_read_range(source, 0, 1 << 20, &content, &err);
	source_close(source);
	vec_free(&content);
}

static enum member_use keep_every_member(const char *path, const struct source *content)
{
	(void)content;
	if (strstr(path, "/../") || text_ends_with(path, "/.."))
		process_abort("a member's path leads upwards");
	return MEMBER_RECORDING;
}

static void fuzz_archive(struct cursor input)
{
	struct error err;
	struct unpacker unpacker = {0};
	struct source *source = source_from_memory("input", input.data, input.size, &err);
	if (source && archive_probe(source_head(source)) != NOT_AN_ARCHIVE)
		unpack_archive(&unpacker, source, NULL, &(struct member_filter){.use_of = keep_every_member}, &err);
	source_close(source);
	unpacker_deinit(&unpacker);
}

static void fuzz_zip_directory(struct cursor input)
{
	stored_members members = {0};
	zip_list_stored(input, &members);
	vec_each (member, &members)
		if (member->offset > input.size || member->size > input.size - member->offset)
			process_abort("a member lies outside the file");
	vec_free(&members);
}

static void fuzz_diagsession_index(struct cursor input)
{
	session_resources resources = {0};
	session_resources_parse(input, &resources);
	session_resources_deinit(&resources);
	session_aliases aliases = {0};
	session_aliases_parse(input, &aliases);
	session_aliases_deinit(&aliases);
}

static void fuzz_windows_file(struct cursor input)
{
	struct error err;
	struct pe_lookup *lookup = pe_lookup_open(as_file(input), &(struct locate_environment){0}, true, &err);
	if (!lookup)
		return;
	size_t count, frame_count;
	const struct listed_symbol *symbols = pe_lookup_symbols(lookup, &count);
	for (size_t i = 0; i < count && i < MAX_FUNCTIONS; i++)
		for (uint64_t offset = 0; offset < BYTES_PER_FUNCTION; offset += STEP)
			pe_lookup_frames(lookup, symbols[i].rva + offset, &frame_count);
	pe_lookup_close(lookup);
}

/* The image is its own library too. */
static void fuzz_x86_code(struct cursor input)
{
	struct error err;
	struct windows_files files = {.image = pe_file_open(as_file(input), &err)};
	if (!files.image)
		return;
	struct x86_functions *functions = x86_functions_create(&files);
	const u64_vec *entries = x86_functions_entries(functions);
	for (size_t i = 0; i < entries->count && i < MAX_FUNCTIONS; i++) {
		x86_functions_name(functions, entries->items[i], &(struct pdb_frame){0});
		for (uint64_t offset = 0; offset < BYTES_PER_FUNCTION; offset += STEP) {
			walk_fault_in_x86(functions, entries->items[i] + offset);
			x86_functions_follow_import(functions, entries->items[i] + offset, functions);
		}
	}
	x86_functions_destroy(functions);
	windows_files_deinit(&files);
}

/* Link addresses from the start of each section of code. */
static u64_vec code_addresses(const struct elf_file *file)
{
	u64_vec addresses = {0};
	vec_each (section, &file->sections) {
		uint64_t size = section->flags & SHF_EXECINSTR ? section->size : 0;
		for (uint64_t offset = 0; offset < size && addresses.count < MAX_ADDRESSES; offset += STEP)
			vec_push(&addresses, section->address + offset);
	}
	return addresses;
}

/* The addresses stand in for file offsets, which in the seeds are at most a few bytes off. */
static void name_addresses(const struct elf_file *file, const u64_vec *addresses)
{
	struct profile *profile = profile_create();
	vec_push(&profile->modules, (struct module){.kind = file->type == ET_REL ? MODULE_KERNEL_MODULE : MODULE_FILE,
						    .path = profile_intern(profile, file->path),
						    .code.segments = {{.size = UINT32_MAX}},
						    .code.segment_count = 1});
	vec_each (address, addresses)
		profile_add_location(profile, (struct location){.offset = *address});
	struct error err;
	struct warnings warnings = {0};
	struct binaries_settings settings = {0};
	vec_push(&settings.named, file->path);
	struct binaries *binaries = binaries_create(&settings, &err);
	if (binaries)
		symbolize_profile(profile, binaries, &(struct symbolize_options){.jobs = 1}, &warnings);
	binaries_destroy(binaries);
	vec_free(&settings.named);
	warnings_deinit(&warnings);
	profile_destroy(profile);
}

static void step_from_addresses(const struct elf_file *file, const u64_vec *addresses)
{
	const struct register_roles *roles = register_roles_of(file->machine);
	struct object *object = object_of_elf(file);
	struct cfi *cfi = roles ? cfi_open(object, NULL) : NULL;
	struct arena storage = {0};
	for (size_t i = 0; cfi && i < addresses->count; i++) {
		struct cfi_rule rule;
		struct dump_walk walk = {.state = {.machine = file->machine, .known = UINT64_MAX, .stack = file->bytes},
					 .roles = roles,
					 .is_interrupted = true};
		if (cfi_find(cfi, addresses->items[i], &rule, &storage))
			step_by_cfi(&walk, &rule);
	}
	arena_deinit(&storage);
	cfi_close(cfi);
	object_close(object);
}

/* The input is its own package of split DWARF too. */
static void fuzz_elf(struct cursor input)
{
	const char *path = as_file(input);
	if (symlink(path, "input.dwp") && errno != EEXIST)
		abort();
	struct error err;
	struct elf_file *file = elf_file_open(path, &err);
	if (!file)
		return;
	u64_vec addresses = code_addresses(file);
	name_addresses(file, &addresses);
	step_from_addresses(file, &addresses);
	vec_free(&addresses);
	elf_file_close(file);
}

static void check_graph(const struct flow_graph *graph)
{
	vec_each (edge, &graph->edges)
		if (edge->from >= graph->blocks.count || edge->to >= graph->blocks.count)
			process_abort("an edge leads to no block");
}

/* The input is an ELF file or a Windows image. */
static void fuzz_flow_graphs(struct cursor input)
{
	struct error err;
	const char *path = as_file(input);
	struct elf_file *elf = elf_file_open(path, &err);
	struct pe_file *image = elf ? NULL : pe_file_open(path, &err);
	if (!elf && !image)
		return;
	struct object *object = elf ? object_of_elf(elf) : object_of_pe(image);
	struct function_map map;
	if (elf)
		elf_functions_read(&map, object, elf, NULL);
	else
		pe_functions_read(&map, object, image, &(struct symbol_table){0});
	for (uint32_t i = 0; i < map.parts.count && i < MAX_FUNCTIONS; i++) {
		struct flow_graph graph;
		if (flow_graph_decode(&graph, object, &map, i))
			check_graph(&graph);
		flow_graph_deinit(&graph);
	}
	function_map_deinit(&map);
	object_close(object);
	if (elf)
		elf_file_close(elf);
	pe_file_close(image);
}

/* The input is the address of some code, then regions: address, whether writable, size, bytes. */
static void fuzz_go_tables(struct cursor input)
{
	uint64_t address = cursor_u64(&input);
	struct object_segment regions[4];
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

/* Takes a sample after each record, where the seed has its code. */
static void replay_jitdump(struct jitdump *dump)
{
	struct error err;
	struct selection selection = {0};
	struct recording_facts facts = {0};
	struct tally tally = {0};
	struct collector *collector =
		collector_create((struct collector_setup){.selection = &selection, .facts = &facts, .tally = &tally});
	struct raw_frame frames[] = {{JIT_CODE, SPACE_USER}, {JIT_CODE + 9, SPACE_USER}, {JIT_CODE + 72, SPACE_USER}};
	struct sample_event sample = {.event = collector_add_event(collector, "cpu-clock", EVENT_CLOCK),
				      .pid = 1,
				      .period = 1,
				      .frames = frames,
				      .depth = ARRAY_SIZE(frames)};
	while (jitdump_next_time(dump, &sample.time)) {
		jitdump_apply_next(dump, collector, sample.pid);
		collector_add_sample(collector, &sample);
	}
	collector_tally_events(collector);
	profile_destroy(collector_finish(collector, &err));
	collector_destroy(collector);
	tally_deinit(&tally);
}

static void fuzz_jitdump(struct cursor input)
{
	struct jitdump dump = {0};
	struct code_names names = {0};
	const char *path = as_file(input);
	if (!jitdump_open(&dump, path))
		return;
	jitdump_list_names(&dump, &names);
	code_names_settle(&names);
	code_names_deinit(&names);
	jitdump_close(&dump);
	if (jitdump_open(&dump, path))
		replay_jitdump(&dump);
	jitdump_close(&dump);
}

static void fuzz_perf_map(struct cursor input)
{
	struct code_names names = {0};
	code_names_add_map(&names, input);
	code_names_settle(&names);
	code_names_deinit(&names);
}

static void fuzz_headers_file(struct cursor input)
{
	struct headers_file file = {0};
	struct error err;
	text_vec lines = {0};
	if (headers_file_parse(&file, input, input.size % 2, &err))
		headers_file_select(&file, "https://example.test/team/file", &lines);
	vec_each (line, &lines)
		if (strpbrk(*line, "\r\n"))
			abort();
	vec_free(&lines);
	headers_file_deinit(&file);
}

/* Each URL also serves as a redirect from the first. */
static void fuzz_url_list(struct cursor input)
{
	AUTO_FREE char *text = xstrndup((const char *)input.data, input.size);
	struct debuginfod_urls urls = {0};
	debuginfod_urls_parse(&urls, text);
	vec_each (server, &urls.servers) {
		const char *first = urls.servers.items[0].url;
		AUTO_FREE char *joined = url_join(server->url, "a b"), *shown = url_printable(joined);
		AUTO_FREE char *near = url_on_server_of(server->url, first);
		AUTO_FREE char *far = url_without_secrets_of(server->url, first);
		url_is_under(far, near);
	}
	debuginfod_urls_deinit(&urls);
}

static void fuzz_retry_after(struct cursor input)
{
	AUTO_FREE char *text = xstrndup((const char *)input.data, input.size);
	retry_after_seconds(text, INT32_MAX);
}

static void fuzz_mangled_name(struct cursor input)
{
	AUTO_FREE char *name = xstrndup((const char *)input.data, input.size);
	if (*name != '?') /* LLVM's demangler is not ours to fuzz */
		free(demangle(name));
	free(demangle_ada(name));
}

static void fuzz_simpleperf_symbols(struct cursor input)
{
	struct recorded_symbols symbols = {0};
	recorded_symbols_add_file(&symbols, input);
	recorded_symbols_add_file2(&symbols, input);
	for (uint32_t i = 0; i < symbols.paths.entries.count; i++)
		recorded_symbols_find(&symbols, interned_text(&symbols.paths, i), &(struct module){0}, 0x108);
	recorded_symbols_deinit(&symbols);
}

static void fuzz_source_text(struct cursor input)
{
	struct source_text text;
	source_text_init(&text, input.data, input.size);
	for (size_t line = 0; line <= MIN(text.line_starts.count + 1, (size_t)MAX_FUNCTIONS); line++)
		source_text_find_definition(&text, line % 2 ? "f" : "operator()", line);
	source_text_deinit(&text);
}

/* First as a single input, then as the result of a merge. */
static void fuzz_partial(struct cursor input)
{
	struct error err;
	struct settings settings;
	settings_init(&settings);
	settings.jobs = 1;
	settings.strict = input.size % 2;
	struct session session;
	session_init(&session, &settings, NULL);
	struct loaded_profile loaded;
	partial_start_merging(&loaded, 2, 3);
	if (partial_merge(&session, &loaded, &(struct partial_file){"input", "input", 2}, input, &err) &&
	    partial_merge(&session, &loaded, &(struct partial_file){.path = "input"}, input, &err) &&
	    !profile_validate(loaded.profile, &err))
		process_abort(err.text);
	loaded_profile_deinit(&loaded);
	session_deinit(&session);
	settings_deinit(&settings);
}

static const struct {
	const char *name;
	void (*run)(struct cursor input);
} targets[] = {
	{"perf", fuzz_reader},
	{"etl", fuzz_reader},
	{"pprof", fuzz_reader},
	{"gperftools", fuzz_reader},
	{"perf-script", fuzz_reader},
	{"folded", fuzz_reader},
	{"xpress", fuzz_xpress},
	{"pdb", fuzz_windows_file},
	{"pe", fuzz_windows_file},
	{"x86-code", fuzz_x86_code},
	{"flow-graphs", fuzz_flow_graphs},
	{"go", fuzz_go_tables},
	{"jitdump", fuzz_jitdump},
	{"perf-map", fuzz_perf_map},
	{"headers-file", fuzz_headers_file},
	{"url-list", fuzz_url_list},
	{"retry-after", fuzz_retry_after},
	{"mangled-name", fuzz_mangled_name},
	{"simpleperf-symbols", fuzz_simpleperf_symbols},
	{"source-text", fuzz_source_text},
	{"elf", fuzz_elf},
	{"xpress-huffman", fuzz_xpress_huffman},
	{"lznt1", fuzz_lznt1},
	{"compression", fuzz_compression},
	{"archive", fuzz_archive},
	{"zip-directory", fuzz_zip_directory},
	{"partial", fuzz_partial},
	{"diagsession", fuzz_diagsession},
	{"diagsession-index", fuzz_diagsession_index},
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
