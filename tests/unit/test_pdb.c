/* The PDB reader on real files, against tables from an independent reader. Runs in the project's root. */
#include <lzma.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "pdb/msf.h"
#include "pdb/pdb.h"
#include "unit.h"

enum { MAX_FRAMES = 64, SMALL_RVA_LIMIT = 0x40000 };
enum { RVA, DEPTH, FUNCTION, SOURCE, LINE, START_LINE, COLUMNS };

/* Takes over `path`. */
static struct mapped_file map_or_skip(char *path)
{
	struct mapped_file file = {0};
	struct error err;
	bool found = file_map(path, &file, &err);
	free(path);
	if (!found) {
		const char *ci = getenv("CI");
		if (ci && text_equal(ci, "true"))
			fail_msg("nothing may be skipped when CI=true: %s", err.text);
		print_message("skipped: %s\n", err.text);
		skip();
	}
	return file;
}

static char *corpus_path(const char *name, const char *suffix)
{
	const char *corpus = getenv("TOPPROF_CORPUS");
	return text_format("%s/pdb/%s%s", corpus ? corpus : "../shared/corpus", name, suffix);
}

static struct cursor bytes_of(struct mapped_file file)
{
	return cursor_over(file.data, file.size);
}

static char *read_table(const char *name, const char *suffix)
{
	struct mapped_file file = map_or_skip(corpus_path(name, suffix));
	char *text = xstrndup((const char *)file.data, file.size);
	file_unmap(&file);
	return text;
}

static bool next_row(char **rest, const char *cells[COLUMNS])
{
	char *line;
	do
		line = strsep(rest, "\n");
	while (line && (!*line || *line == '#'));
	if (!line)
		return false;
	for (size_t i = 0; i < COLUMNS; i++)
		cells[i] = line ? strsep(&line, "\t") : "";
	return true;
}

static uint32_t number(const char *cell)
{
	return (uint32_t)strtoul(cell, NULL, 0);
}

static const char *name_of(const struct pdb_frame *frame)
{
	return frame->name ? frame->name : frame->linker_name;
}

static bool frame_matches(const struct pdb_frame *frame, const char *row[COLUMNS])
{
	return text_equal(name_of(frame), row[FUNCTION]) && text_equal(frame->file ? frame->file : "", row[SOURCE]) &&
	       frame->line == number(row[LINE]) && frame->start_line == number(row[START_LINE]);
}

static struct pdb *open_pdb(struct cursor bytes)
{
	struct error err;
	assert_true(pdb_probe(bytes));
	struct pdb *pdb = pdb_open(bytes, &err);
	if (!pdb)
		fail_msg("%s", err.text);
	return pdb;
}

static void check_table(struct cursor bytes, const char *name)
{
	char *table = read_table(name, ".tsv"), *rest = table;
	struct pdb *pdb = open_pdb(bytes);
	struct pdb_reader *reader = pdb_reader_create(pdb);
	size_t rows = 0, wrong = 0, all_frames = 0;
	for (const char *row[COLUMNS]; next_row(&rest, row); rows++) {
		struct pdb_frame frames[MAX_FRAMES];
		size_t count = pdb_resolve(reader, number(row[RVA]), frames, MAX_FRAMES), depth = number(row[DEPTH]);
		all_frames += depth ? 0 : count;
		if (depth < count && frame_matches(&frames[depth], row))
			continue;
		wrong++;
		print_message("%s %s depth %zu of %zu: expected %s %s:%s from %s\n", name, row[RVA], depth, count,
			      row[FUNCTION], row[SOURCE], row[LINE], row[START_LINE]);
		if (depth < count)
			print_message("  found %s %s:%u from %u\n", name_of(&frames[depth]),
				      frames[depth].file ? frames[depth].file : "", frames[depth].line,
				      frames[depth].start_line);
	}
	assert_int_equal(wrong, 0);
	assert_true(rows >= 500);
	assert_int_equal(all_frames, rows);
	assert_false(pdb_reader_met_damage(reader));
	pdb_reader_destroy(reader);
	pdb_close(pdb);
	free(table);
}

TEST(corpus_tables_match)
{
	const char *names[] = {"dump_syms_regtest64", "omap_reorder_bbs", "test_dll_iltcg.dll", "basic32-min",
			       "softokn3"};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct mapped_file file = map_or_skip(corpus_path(names[i], ".pdb"));
		check_table(bytes_of(file), names[i]);
		file_unmap(&file);
	}
}

TEST(profile_guided_build_matches)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	struct mapped_file file = map_or_skip(text_format("%s%s/topprof/python314/python314.pdb",
							  cache  ? cache
							  : home ? home
								 : "",
							  cache ? "" : "/.cache"));
	check_table(bytes_of(file), "python314");
	file_unmap(&file);
}

TEST(folded_code_gets_one_of_its_names)
{
	const char *names[] = {"test_dll_iltcg.dll", "basic32-min", "softokn3"};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct mapped_file file = map_or_skip(corpus_path(names[i], ".pdb"));
		char *acceptable = read_table(names[i], ".folded.tsv"), *table = xstrdup(acceptable), *rest = table;
		struct pdb *pdb = open_pdb(bytes_of(file));
		struct pdb_reader *reader = pdb_reader_create(pdb);
		for (const char *row[COLUMNS]; next_row(&rest, row);) {
			struct pdb_frame frames[MAX_FRAMES];
			size_t count = pdb_resolve(reader, number(row[RVA]), frames, MAX_FRAMES);
			assert_true(count > 0);
			AUTO_FREE char *found = text_format("\n%s\t%s\n", row[RVA], name_of(&frames[count - 1]));
			if (!strstr(acceptable, found))
				fail_msg("%s has no row%s", names[i], found);
		}
		pdb_reader_destroy(reader);
		pdb_close(pdb);
		free(table);
		free(acceptable);
		file_unmap(&file);
	}
}

/* An xz block's check is the SHA-256 of its content. */
static char *sha256(struct cursor bytes)
{
	lzma_block block = {.check = LZMA_CHECK_SHA256};
	size_t room = lzma_block_buffer_bound(bytes.size), used = 0;
	AUTO_FREE uint8_t *out = xmalloc(room);
	assert_int_equal(lzma_block_uncomp_encode(&block, bytes.data, bytes.size, out, &used, room), LZMA_OK);
	return text_hex(block.raw_check, 32);
}

TEST(msfz_streams_match)
{
	struct mapped_file file = map_or_skip(corpus_path("HelloWorld", ".pdz"));
	char *table = read_table("HelloWorld", ".streams.tsv"), *rest = table;
	struct msf msf;
	struct error err;
	assert_true(msf_open(&msf, bytes_of(file), &err));
	size_t rows = 0;
	for (const char *row[COLUMNS]; next_row(&rest, row); rows++) {
		struct msf_stream stream;
		assert_true(msf_read(&msf, number(row[0]), &stream));
		assert_int_equal(stream.bytes.size, number(row[1]));
		AUTO_FREE char *digest = sha256(stream.bytes);
		assert_string_equal(digest, row[2]);
		msf_stream_deinit(&stream);
	}
	assert_int_equal(rows + 1, msf.entries.count);
	msf_close(&msf);
	free(table);
	file_unmap(&file);
}

TEST(kinds_without_native_code_are_named)
{
	const char *cases[][2] = {{"portable.pdb", "portable"}, {"HelloWorld.pdz", "managed"}};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct mapped_file file = map_or_skip(corpus_path(cases[i][0], ""));
		struct error err;
		assert_true(pdb_probe(bytes_of(file)));
		assert_null(pdb_open(bytes_of(file), &err));
		assert_int_equal(err.kind, ERR_UNSUPPORTED);
		assert_non_null(strstr(err.text, cases[i][1]));
		file_unmap(&file);
	}
}

static void put32(byte_vec *out, uint64_t value)
{
	for (unsigned shift = 0; shift < 32; shift += 8)
		vec_push(out, (uint8_t)(value >> shift));
}

static void put_all(byte_vec *out, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put32(out, values[i]);
}

struct page_writer {
	uint8_t *file;
	uint64_t page_size, next_page;
};

/* Pages descend, so that every longer stream is scattered. */
static void put_pages(struct page_writer *writer, struct cursor bytes, byte_vec *numbers)
{
	while (cursor_left(&bytes)) {
		struct cursor page = cursor_split(&bytes, MIN(cursor_left(&bytes), writer->page_size));
		memcpy(writer->file + --writer->next_page * writer->page_size, page.data, page.size);
		put32(numbers, writer->next_page);
	}
}

static void write_msf(struct msf *source, struct page_writer writer)
{
	byte_vec directory = {0}, map = {0}, header = {0};
	uint64_t page_count = writer.next_page;
	put32(&directory, source->entries.count);
	vec_each (entry, &source->entries)
		put32(&directory, entry->size);
	for (uint32_t i = 0; i < source->entries.count; i++) {
		struct msf_stream stream;
		assert_true(msf_read(source, i, &stream));
		put_pages(&writer, stream.bytes, &directory);
		msf_stream_deinit(&stream);
	}
	put_pages(&writer, cursor_over(directory.items, directory.count), &map);
	vec_append(&header, MSF_MAGIC, MSF_MAGIC_SIZE);
	put_all(&header, (uint64_t[]){writer.page_size, 1, page_count, directory.count, 0}, 5);
	put_pages(&writer, cursor_over(map.items, map.count), &header);
	memcpy(writer.file, header.items, header.count);
	vec_free(&directory);
	vec_free(&map);
	vec_free(&header);
}

TEST(every_page_size_works_beyond_4_gib)
{
	struct mapped_file file = map_or_skip(corpus_path("softokn3", ".pdb"));
	struct msf source;
	struct error err;
	assert_true(msf_open(&source, bytes_of(file), &err));
	size_t size = (size_t)4200 << 20;
	for (uint64_t page_size = 512; page_size <= 65536; page_size *= 2) {
		uint8_t *sparse =
			mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		assert_ptr_not_equal(sparse, MAP_FAILED); /* NOLINT(performance-no-int-to-ptr) */
		write_msf(&source, (struct page_writer){sparse, page_size, size / page_size});
		check_table(cursor_over(sparse, size), "softokn3");
		munmap(sparse, size);
	}
	msf_close(&source);
	file_unmap(&file);
}

/* The streams lie end to end in zstd chunks, and so run over from one into the next. */
static byte_vec write_msfz(struct msf *source)
{
	enum { CHUNK = 50000, HEADER = 80 };
	byte_vec all = {0}, directory = {0}, table = {0}, stored = {0}, out = {0};
	for (uint32_t i = 0; i < source->entries.count; i++) {
		struct msf_stream stream;
		assert_true(msf_read(source, i, &stream));
		if (stream.bytes.size)
			put_all(&directory,
				(uint64_t[]){stream.bytes.size, all.count % CHUNK, all.count / CHUNK | 1U << 31}, 3);
		put32(&directory, 0);
		vec_append(&all, stream.bytes.data, stream.bytes.size);
		msf_stream_deinit(&stream);
	}
	for (size_t at = 0; at < all.count; at += CHUNK) {
		uint8_t packed[2 * CHUNK];
		size_t size = MIN(CHUNK, all.count - at),
		       used = ZSTD_compress(packed, sizeof packed, all.items + at, size, 1);
		put_all(&table, (uint64_t[]){HEADER + stored.count, 0, 1, used, size}, 5);
		vec_append(&stored, packed, used);
	}
	size_t end = HEADER + stored.count;
	vec_append(&out, MSFZ_MAGIC, MSF_MAGIC_SIZE);
	put_all(&out, (uint64_t[]){0, 0, end, 0, end + directory.count, 0}, 6);
	put_all(&out,
		(uint64_t[]){source->entries.count, 0, directory.count, directory.count, table.count / 20, table.count},
		6);
	vec_append(&out, stored.items, stored.count);
	vec_append(&out, directory.items, directory.count);
	vec_append(&out, table.items, table.count);
	vec_free(&all);
	vec_free(&directory);
	vec_free(&table);
	vec_free(&stored);
	return out;
}

TEST(native_code_in_msfz_matches)
{
	struct mapped_file file = map_or_skip(corpus_path("softokn3", ".pdb"));
	struct msf source;
	struct error err;
	assert_true(msf_open(&source, bytes_of(file), &err));
	byte_vec packed = write_msfz(&source);
	check_table(cursor_over(packed.items, packed.count), "softokn3");
	vec_free(&packed);
	msf_close(&source);
	file_unmap(&file);
}

static void count_symbol(void *context, const struct pdb_symbol *symbol)
{
	assert_true(strlen(symbol->name) > 0);
	*(size_t *)context += symbol->is_code && symbol->is_public;
}

TEST(facts_and_symbols_are_those_of_the_file)
{
	struct mapped_file file = map_or_skip(corpus_path("basic32-min", ".pdb"));
	struct pdb *pdb = open_pdb(bytes_of(file));
	const struct pdb_facts *facts = pdb_facts_of(pdb);
	assert_int_equal(facts->machine, 0x14c);
	assert_true(facts->has_only_publics && !facts->is_fastlink && !facts->assumed_image_size);
	struct pdb_reader *reader = pdb_reader_create(pdb);
	size_t code_publics = 0;
	pdb_each_symbol(reader, count_symbol, &code_publics);
	assert_int_equal(code_publics, 2457);
	pdb_reader_destroy(reader);
	pdb_close(pdb);
	file_unmap(&file);
}

TEST(fastlink_is_recognised_and_the_age_is_the_dbi_age)
{
	struct mapped_file file = map_or_skip(corpus_path("softokn3", ".pdb"));
	struct msf msf;
	struct msf_stream info;
	struct error err;
	uint8_t *copy = memcpy(xmalloc(file.size), file.data, file.size);
	assert_true(msf_open(&msf, cursor_over(copy, file.size), &err));
	assert_true(msf_read(&msf, 1, &info));
	assert_null(info.copy.items);
	static const uint8_t feature[] = {'M', 'I', 'N', 'I'};
	memcpy(copy + (info.bytes.data - copy) + info.bytes.size - sizeof feature, feature, sizeof feature);
	struct pdb *pdb = open_pdb(cursor_over(copy, file.size));
	assert_true(pdb_facts_of(pdb)->is_fastlink);
	assert_int_equal(pdb_facts_of(pdb)->identity.age, 1);
	pdb_close(pdb);
	msf_close(&msf);
	free(copy);
	file_unmap(&file);
}

/* Whether the damage was noticed. */
static bool read_damaged(struct cursor bytes)
{
	struct error err = {0};
	struct pdb *pdb = pdb_open(bytes, &err);
	if (!pdb) {
		assert_true(err.kind != ERR_NONE && *err.text);
		return true;
	}
	struct pdb_reader *reader = pdb_reader_create(pdb);
	for (uint32_t rva = 0; rva < SMALL_RVA_LIMIT; rva += 61) {
		struct pdb_frame frames[MAX_FRAMES];
		for (size_t count = pdb_resolve(reader, rva, frames, MAX_FRAMES); count--;)
			assert_true(strlen(name_of(&frames[count])) > 0);
	}
	size_t code_publics = 0;
	pdb_each_symbol(reader, count_symbol, &code_publics);
	bool noticed = pdb_reader_met_damage(reader);
	pdb_reader_destroy(reader);
	pdb_close(pdb);
	return noticed;
}

TEST(cut_and_scrambled_copies_are_survived)
{
	const char *names[] = {"dump_syms_regtest64.pdb", "omap_reorder_bbs.pdb", "softokn3.pdb", "HelloWorld.pdz"};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct mapped_file file = map_or_skip(corpus_path(names[i], ""));
		for (size_t size = 1; size < file.size; size += size / 2 + 1) {
			AUTO_FREE uint8_t *cut = memcpy(xmalloc(size), file.data, size);
			assert_true(read_damaged(cursor_over(cut, size)));
		}
		size_t noticed = 0;
		for (uint64_t round = 1; round <= 60; round++) {
			AUTO_FREE uint8_t *copy = memcpy(xmalloc(file.size), file.data, file.size);
			for (uint64_t change = 0; change < round * (file.size / 20000 + 1); change++) {
				uint64_t chance = hash_pair(round, change);
				copy[(chance >> 8) % file.size] = (uint8_t)chance;
			}
			noticed += read_damaged(cursor_over(copy, file.size));
		}
		assert_true(noticed > 30);
		file_unmap(&file);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(corpus_tables_match),
		cmocka_unit_test(profile_guided_build_matches),
		cmocka_unit_test(folded_code_gets_one_of_its_names),
		cmocka_unit_test(msfz_streams_match),
		cmocka_unit_test(kinds_without_native_code_are_named),
		cmocka_unit_test(every_page_size_works_beyond_4_gib),
		cmocka_unit_test(native_code_in_msfz_matches),
		cmocka_unit_test(facts_and_symbols_are_those_of_the_file),
		cmocka_unit_test(fastlink_is_recognised_and_the_age_is_the_dbi_age),
		cmocka_unit_test(cut_and_scrambled_copies_are_survived),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
