/* What addr2line-pdb and nm-pdb share. They keep to binutils' interfaces rather than to our pipeline's. */
#pragma once

#include "cli/command.h"
#include "symbolize/pe_lookup.h"

/* Answers --help ('h') and --version ('V'), and any other flag as wrong usage. */
enum exit_status binutils_answer_flag(const struct command *command, int flag);
/* Prints why it fails, or why names will be missing. */
struct pe_lookup *binutils_open(const struct command *command, const char *path, bool should_demangle);
/* Names come from the file, and must not break the output's lines. */
void binutils_print_name(const char *name);
enum exit_status binutils_finish(const struct command *command, struct pe_lookup *lookup);
