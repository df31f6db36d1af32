#include <stdio.h>

#include "cli/descriptions.h"
#include "cli/manual/manual.h"
#include "cli/options.h"

/* Prints `text` so that roff takes none of it for markup, and a copied option still works in a shell. */
/* NULL if the character stands for itself. */
static const char *roff_escape(char character)
{
	switch (character) {
	case '-':
		return "\\-";
	case '\\':
		return "\\e";
	case '\'':
		return "\\(aq";
	default:
		return NULL;
	}
}

static void print_roff(const char *before, const char *text, const char *after)
{
	printf("%s%s", before, *text == '.' ? "\\&" : "");
	for (; *text; text++) {
		const char *escape = roff_escape(*text);
		if (escape)
			fputs(escape, stdout);
		else
			putchar(*text);
	}
	fputs(after, stdout);
}

static void print_option_table(const struct command *command)
{
	puts(".SH OPTIONS");
	for (const struct option_spec *spec = option_table_of(command); spec->help; spec++) {
		if (!spec->name) {
			print_roff(".SS ", spec->help, "\n");
			continue;
		}
		puts(".TP");
		if (spec->letter)
			printf("\\fB\\-%c\\fR, ", spec->letter);
		print_roff("\\fB\\-\\-", spec->name, "\\fR");
		if (spec->argument)
			print_roff(" \\fI", spec->argument, "\\fR");
		print_roff("\n", spec->help, "\n");
	}
}

static void print_purpose(const char *purpose)
{
	string_list lines = {0};
	string_list_split(&lines, purpose, "\n");
	bool has_options = false;
	vec_each (line, &lines) {
		char *option = *line + strspn(*line, " "), *gap = strstr(option, "  ");
		if (option == *line || !gap) {
			print_roff("", option, "\n");
			continue;
		}
		const char *meaning = gap + strspn(gap, " ");
		*gap = '\0';
		print_roff(has_options ? ".TP\n\\fB" : ".SH OPTIONS\n.TP\n\\fB", option, "\\fR\n");
		print_roff("", meaning, "\n");
		has_options = true;
	}
	string_list_deinit(&lines);
}

static void print_environment(void)
{
	static const char *const variables[][2] = {
		{"_NT_SYMBOL_PATH, _NT_ALT_SYMBOL_PATH", "folders, stores and servers for PDBs and Windows images"},
		{"PPROF_BINARY_PATH, PERF_BUILDID_DIR", "folders with ELF files, and perf's build-id cache"},
		{"DEBUGINFOD_URLS", "debuginfod servers; none after ima:enforcing is asked"},
		{"TOPPROF_SERVER_HEADERS_FILE",
		 "a file of HTTP headers, each under a line [URL] that names its server"},
		{"TOPPROF_SERVER_TIMEOUT", "seconds for a reply to begin, and for each 100 KiB of it (default 30)"},
		{"TOPPROF_SERVER_MAXTIME", "seconds for a whole download (default 3600)"},
		{"TOPPROF_SERVER_MAXSIZE", "bytes that a download may have"},
		{"TOPPROF_SERVER_RETRY_LIMIT",
		 "further attempts after status 429 or 5xx or a broken transfer (default 3)"},
		{"DEBUGINFOD_HEADERS_FILE, DEBUGINFOD_TIMEOUT, DEBUGINFOD_MAXTIME, DEBUGINFOD_MAXSIZE, "
		 "DEBUGINFOD_RETRY_LIMIT",
		 "the same for debuginfod servers alone; these headers need no [URL]"},
		{"CURL_CA_BUNDLE, SSL_CERT_FILE, SSL_CERT_DIR", "certificate authorities for HTTPS"},
		{"DEBUGINFOD_CACHE_PATH, XDG_CACHE_HOME, HOME, TMPDIR", "where downloads are kept"},
	};
	puts(".SH ENVIRONMENT");
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		print_roff(".TP\n\\fB", variables[i][0], "\\fR\n");
		print_roff("", variables[i][1], "\n");
	}
}

void print_man_page(const struct documented_command *documented)
{
	const struct command *command = documented->command;
	print_roff(".TH ", command->name, " 1 \"\" \"topprof " TOPPROF_VERSION "\" \"User Commands\"\n");
	/* No hyphenation or justification. groff 1.24 goes back to HY and AD at each paragraph. */
	puts(".nh\n.ad l\n.nr HY 0\n.ds AD l");
	print_roff(".SH NAME\n", command->name, " \\- ");
	print_roff("", command->summary, "\n");
	print_roff(".SH SYNOPSIS\n.B ", command->name, documented->uses_option_table ? "\n[options] " : "\n");
	print_roff("", command->operands, "\n.SH DESCRIPTION\n");
	print_purpose(command->purpose);
	if (documented->uses_option_table) {
		print_roff(".PP\n", inputs_help(command), "\n");
		print_option_table(command);
	}
	print_environment();
	print_roff(".SH EXIT STATUS\n", EXIT_STATUS_HELP,
		   documented->uses_option_table ? ", " GATE_STATUS_HELP ".\n" : ".\n");
	puts(".SH SEE ALSO");
	for (const struct documented_command *other = documented_commands; other->command; other++)
		if (other != documented)
			print_roff(".BR ", other->command->name, " (1),\n");
	puts(".BR perf\\-record (1)");
}
