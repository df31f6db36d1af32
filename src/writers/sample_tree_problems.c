#include "writers/sample_tree_problems.h"

#include "base/text.h"

static const char *program_path(const struct profile *profile, const bool *is_program)
{
	for (size_t i = 0; i < profile->modules.count; i++)
		if (is_program[i] && profile->modules.items[i].path)
			return profile_text(profile, profile->modules.items[i].path);
	return "the program";
}

static const char *remedy_for_no_lines(const struct profile *profile, const bool *is_program)
{
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct symbol_outcome *outcome = &profile->modules.items[i].outcome;
		if (!is_program[i])
			continue;
		if (outcome->has_line_numbers)
			return "its debug information lacks start lines; with Clang, add -fdebug-info-for-profiling";
		if (outcome->match == MATCH_MISMATCHED)
			return "the file found is of another build; name the recorded one with --binary";
		if (outcome->symbols && text_equal(outcome->symbols, "dwarf"))
			return "its debug information does not cover the code that ran";
	}
	return "name it or its debug file with --binary; if it has no debug information, build it with -g";
}

bool sample_tree_explain_no_lines(const struct profile *profile, const bool *is_program, struct error *err)
{
	return error_set(err, ERR_NOT_FOUND, "no sample in %s has a source line and a start line; %s",
			 program_path(profile, is_program), remedy_for_no_lines(profile, is_program));
}

/*
 * Whether a module was named without its DWARF, and so has no discriminators. A PDB never has any, so nothing is
 * missing there. A Go program's DWARF is read for its C code, though the names come from Go's tables.
 */
static bool lacks_its_dwarf(const struct module *module)
{
	if (module->kind == MODULE_PE && !module->code.gcc_version)
		return false;
	return !module->outcome.symbols ||
	       !(text_equal(module->outcome.symbols, "dwarf") || text_equal(module->outcome.symbols, "go"));
}

const struct module *sample_tree_module_without_discriminators(const struct profile *profile, const bool *is_program)
{
	vec_each (location, &profile->locations) {
		if (location->module == NO_ID || !is_program[location->module])
			continue;
		const struct module *module = &profile->modules.items[location->module];
		size_t count;
		const struct line *lines = profile_lines(profile, location, &count);
		if (lacks_its_dwarf(module) && count && lines[0].line)
			return module;
	}
	return NULL;
}
