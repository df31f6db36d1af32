#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/process.h"
#include "cli/binutils.h"
#include "cli/descriptions.h"

struct style {
	bool functions, demangle, inlines, addresses, basenames, pretty;
};

static void print_frame(const struct source_frame *frame, const struct style *style)
{
	if (style->functions) {
		binutils_print_name(frame->name ? frame->name : "??");
		fputs(!style->pretty ? "\n" : frame->name ? " at " : " ", stdout);
	}
	binutils_print_name(!frame->file ? "??" : style->basenames ? path_base_name(frame->file) : frame->file);
	printf(":%" PRIu32 "\n", frame->line);
}

static void answer(struct pe_lookup *lookup, const char *text, const struct style *style)
{
	uint64_t rva = strtoull(text, NULL, 16);
	size_t count;
	const struct source_frame *frames = pe_lookup_frames(lookup, rva, &count);
	if (style->addresses)
		printf("0x%0*" PRIx64 "%s", pe_lookup_address_width(lookup), rva, style->pretty ? ": " : "\n");
	print_frame(count ? frames : &(struct source_frame){0}, style);
	for (size_t i = 1; style->inlines && i < count; i++) {
		fputs(style->pretty ? " (inlined by) " : "", stdout);
		print_frame(&frames[i], style);
	}
}

/* Keeps as much of the line as fits, which is more than any address needs. */
static bool read_line(char *line, size_t size)
{
	size_t length = 0;
	int letter = getchar();
	if (letter == EOF)
		return false;
	for (; letter != EOF && letter != '\n'; letter = getchar())
		if (length + 1 < size)
			line[length++] = (char)letter;
	line[length] = '\0';
	return true;
}

/* A caller may wait for each answer before it asks again. */
static void answer_standard_input(struct pe_lookup *lookup, const struct style *style)
{
	bool is_interactive = file_status_of_descriptor(fileno(stdin)).kind != FILE_REGULAR;
	char line[256];
	while (!ferror(stdout) && read_line(line, sizeof line)) {
		answer(lookup, line + text_byte_order_mark_size((const uint8_t *)line, strlen(line)), style);
		if (is_interactive)
			fflush(stdout);
	}
	if (!ferror(stdout) && !feof(stdin))
		process_abort("cannot read standard input");
}

int main(int argc, char **argv)
{
	static const struct option long_options[] = {
		{"exe", required_argument, NULL, 'e'},      {"functions", no_argument, NULL, 'f'},
		{"demangle", optional_argument, NULL, 'C'}, {"inlines", no_argument, NULL, 'i'},
		{"addresses", no_argument, NULL, 'a'},      {"basenames", no_argument, NULL, 's'},
		{"pretty-print", no_argument, NULL, 'p'},   {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},        {0},
	};
	process_init(addr2line_pdb_command.name);
	struct style style = {0};
	const char *path = NULL;
	for (int flag; (flag = getopt_long(argc, argv, "e:fCiasphV", long_options, NULL)) != -1;) {
		if (!strchr("efCiasp", flag))
			return (int)binutils_answer_flag(&addr2line_pdb_command, flag);
		path = flag == 'e' ? optarg : path;
		style.functions |= flag == 'f';
		style.demangle |= flag == 'C';
		style.inlines |= flag == 'i';
		style.addresses |= flag == 'a';
		style.basenames |= flag == 's';
		style.pretty |= flag == 'p';
	}
	if (!path)
		return (int)binutils_answer_flag(&addr2line_pdb_command, '?');
	struct pe_lookup *lookup = binutils_open(&addr2line_pdb_command, path, style.demangle);
	if (!lookup)
		return EXIT_UNREADABLE;
	if (optind == argc)
		answer_standard_input(lookup, &style);
	for (int i = optind; i < argc; i++)
		answer(lookup, argv[i], &style);
	return (int)binutils_finish(&addr2line_pdb_command, lookup);
}
