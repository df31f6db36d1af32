#include <ctype.h>
#include <stdio.h>

#include "cli/manual/manual.h"
#include "cli/options.h"

enum value_kind { VALUE_FREE, VALUE_FILE, VALUE_WEIGHTED_FILE, VALUE_FOLDER, VALUE_CHOICE, VALUE_LIST };

/* Judges by the argument's name in the help. */
static enum value_kind value_kind_of(const struct option_spec *spec)
{
	if (text_equal(spec->argument, "FILE") || text_equal(spec->argument, "PATH"))
		return VALUE_FILE;
	if (text_equal(spec->argument, "W:FILE"))
		return VALUE_WEIGHTED_FILE;
	if (text_equal(spec->argument, "DIR"))
		return VALUE_FOLDER;
	if (text_equal(spec->argument, "KEY,..."))
		return VALUE_LIST;
	return text_equal(spec->name, "format") || islower((unsigned char)*spec->argument) ? VALUE_CHOICE : VALUE_FREE;
}

/* The words that a choice or a list takes, with spaces between them. */
static void print_words(const char *before, const struct option_spec *spec, const char *after)
{
	fputs(before, stdout);
	if (value_kind_of(spec) == VALUE_LIST) {
		for (enum label_key key = 0; key < LABEL_KEY_COUNT; key++)
			printf("%s%s", key ? " " : "", label_key_name(key));
		if (text_equal(spec->name, "group-by"))
			fputs(" module", stdout);
	} else if (text_equal(spec->argument, "NAME")) {
		for (size_t i = 0; writers[i]; i++)
			printf("%s%s", i ? " " : "", writers[i]->name);
	} else {
		for (const char *c = spec->argument; *c; c++)
			putchar(*c == '|' ? ' ' : *c);
	}
	fputs(after, stdout);
}

static void print_bash_case(const struct option_spec *spec)
{
	printf("\t--%s", spec->name);
	if (spec->letter)
		printf(" | -%c", spec->letter);
	switch (value_kind_of(spec)) {
	case VALUE_FREE:
		puts(") ;;");
		break;
	case VALUE_FILE:
	case VALUE_WEIGHTED_FILE:
		puts(") compopt -o default ;;");
		break;
	case VALUE_FOLDER:
		puts(") compopt -o dirnames ;;");
		break;
	case VALUE_CHOICE:
		print_words(") words='", spec, "' ;;\n");
		break;
	case VALUE_LIST:
		print_words(") words='", spec, "' done=${word%\"${word##*,}\"}; compopt -o nospace ;;\n");
		break;
	}
}

void print_bash_completion(const struct command *command)
{
	printf("_%s() {\n", command->name);
	puts("\tlocal word=$2 option=$3 words='' done=''\n"
	     "\t# Bash splits --name=value into three words.\n"
	     "\t[[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}\n"
	     "\tcase $option in");
	for (const struct option_spec *spec = option_table_of(command); spec->help; spec++)
		if (spec->argument)
			print_bash_case(spec);
	fputs("\t*)\n\t\t[[ $word == -* ]] || { compopt -o default; return; }\n\t\twords='", stdout);
	for (const struct option_spec *spec = option_table_of(command); spec->help; spec++)
		if (spec->name)
			printf(" --%s", spec->name);
	printf("'\n\t\t;;\n\tesac\n"
	       "\tmapfile -t COMPREPLY < <(compgen -P \"$done\" -W \"$words\" -- \"${word#\"$done\"}\")\n"
	       "}\ncomplete -F _%s %s\n",
	       command->name, command->name);
}

/* For a part of an _arguments specification, within single quotes. */
static void print_zsh_text(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
	}
	fputs(after, stdout);
}

static void print_zsh_action(const struct option_spec *spec)
{
	print_zsh_text(":", spec->argument, ":");
	switch (value_kind_of(spec)) {
	case VALUE_FREE:
		putchar(' ');
		break;
	case VALUE_FILE:
		fputs("_files", stdout);
		break;
	case VALUE_WEIGHTED_FILE:
		fputs("{compset -P 1 \"*\\:\" && _files}", stdout);
		break;
	case VALUE_FOLDER:
		fputs("_files -/", stdout);
		break;
	case VALUE_CHOICE:
		print_words("(", spec, ")");
		break;
	case VALUE_LIST:
		print_words("_values -s , key ", spec, "");
		break;
	}
}

void print_zsh_completion(const struct command *command)
{
	printf("#compdef %s\n_arguments -s -S \\\n", command->name);
	for (const struct option_spec *spec = option_table_of(command); spec->help; spec++) {
		if (!spec->name)
			continue;
		const char *equals = spec->argument ? "=" : "";
		if (spec->letter)
			printf("\t'*'{-%c%s,--%s%s}'", spec->letter, spec->argument ? "+" : "", spec->name, equals);
		else
			printf("\t'*--%s%s", spec->name, equals);
		print_zsh_text("[", spec->help, "]");
		if (spec->argument)
			print_zsh_action(spec);
		puts("' \\");
	}
	puts("\t'*:input:_files'");
}
