#include "pgo/program.h"

#include <inttypes.h>

#include "base/build_id.h"
#include "base/os/file.h"
#include "profile/main_module.h"

static bool has_build_id(const struct profile *profile, const struct module *module, const char *build_id)
{
	enum build_id_kind kind = module->kind == MODULE_PE ? BUILD_ID_PDB : BUILD_ID_ELF;
	return build_id_matches(kind, profile_text(profile, module->build_id), build_id);
}

/* Every program built as `go build main.go` has this one path, so it identifies nothing. */
static const char *identifying_package(const char *package)
{
	return !package || text_equal(package, "command-line-arguments") ? "" : package;
}

static const char *package_of(const struct profile *profile, const struct module *module)
{
	return identifying_package(profile_text(profile, module->go_main_package));
}

static bool packages_differ(const char *a, const char *b)
{
	return *a && *b && !text_equal(a, b);
}

typedef bool kinship(const struct profile *profile, const struct module *a, const struct module *b);

static bool is_same_build(const struct profile *profile, const struct module *a, const struct module *b)
{
	if (!a->build_id || !b->build_id)
		return a->path == b->path;
	return has_build_id(profile, a, profile_text(profile, b->build_id)) ||
	       has_build_id(profile, b, profile_text(profile, a->build_id));
}

/* Go's own profiles do not state the package. Then the full path is the best sign of another release. */
static bool is_same_go_program(const struct profile *profile, const struct module *a, const struct module *b)
{
	if (*package_of(profile, a) && *package_of(profile, b))
		return a->go_main_package == b->go_main_package;
	return a->path == b->path || is_same_build(profile, a, b);
}

/* Follows chains: a profile without a package may share its build id with a recording that has one. */
static void add_kin(const struct profile *profile, const bool *eligible, kinship *is_kin, bool *is_chosen)
{
	const struct module *modules = profile->modules.items;
	u32_vec chosen = {0}, others = {0};
	for (uint32_t i = 0; i < profile->modules.count; i++) {
		if (is_chosen[i])
			vec_push(&chosen, i);
		else if (eligible[i])
			vec_push(&others, i);
	}
	for (size_t next = 0; next < chosen.count; next++) {
		for (size_t i = others.count; i--;) {
			uint32_t other = others.items[i];
			if (!is_kin(profile, &modules[chosen.items[next]], &modules[other]))
				continue;
			is_chosen[other] = true;
			vec_push(&chosen, other);
			others.items[i] = others.items[--others.count];
		}
	}
	vec_free(&chosen);
	vec_free(&others);
}

enum likeness { UNLIKE, SAME_NAME, SAME_BUILD };

static enum likeness likeness_to(const struct profile *profile, const struct module *module,
				 const struct named_file *named)
{
	if (module->build_id && *named->build_id)
		return has_build_id(profile, module, named->build_id) ? SAME_BUILD : UNLIKE;
	if (module->outcome.match == MATCH_MISMATCHED)
		return UNLIKE;
	const char *path = profile_text(profile, module->path);
	if (text_equal(profile_text(profile, module->outcome.symbol_file), named->path) ||
	    files_are_same(path, named->path))
		return SAME_BUILD;
	return strcasecmp(path_base_name(path), path_base_name(named->path)) == 0 ? SAME_NAME : UNLIKE;
}

/* The file name decides only where a build id is lacking, and no module is known to be that very file. */
static void add_named(const struct profile *profile, const bool *eligible, const struct named_file *named,
		      const char *package, bool *is_chosen)
{
	AUTO_FREE enum likeness *likenesses = xcalloc(profile->modules.count, sizeof *likenesses);
	enum likeness best = SAME_NAME;
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		if (!packages_differ(package, package_of(profile, module)))
			likenesses[i] = likeness_to(profile, module, named);
		best = MAX(best, likenesses[i]);
	}
	for (size_t i = 0; i < profile->modules.count; i++)
		is_chosen[i] |= eligible[i] && likenesses[i] == best;
}

/* Returns the flags as they were, for the caller to free, and leaves only the busiest set, or none if any is named. */
static bool *start_choice(const struct profile *profile, const named_file_vec *named, bool *is_chosen)
{
	bool *eligible = xcalloc(profile->modules.count, sizeof *eligible);
	uint32_t busiest = named->count ? NO_ID : profile_busiest_module(profile, is_chosen);
	for (size_t i = 0; i < profile->modules.count; i++) {
		eligible[i] = is_chosen[i];
		is_chosen[i] = i == busiest;
	}
	return eligible;
}

uint32_t pgo_choose_binaries(const struct profile *profile, const named_file_vec *named, bool *is_chosen)
{
	AUTO_FREE bool *eligible = start_choice(profile, named, is_chosen);
	vec_each (file, named)
		add_named(profile, eligible, file, "", is_chosen);
	if (!named->count)
		add_kin(profile, eligible, is_same_build, is_chosen);
	return profile_busiest_module(profile, is_chosen);
}

/* Every Go program calls its own package "main", so the samples of a second one would pass for the first one's. */
static void add_named_go_files(const struct profile *profile, const bool *eligible, const named_file_vec *named,
			       bool *is_chosen)
{
	const char *first_package = "";
	vec_each (file, named) {
		AUTO_FREE bool *matches = xcalloc(profile->modules.count, sizeof *matches);
		add_named(profile, eligible, file, identifying_package(file->go_main_package), matches);
		for (size_t i = 0; i < profile->modules.count; i++) {
			const struct module *module = &profile->modules.items[i];
			const char *own = module->is_program ? package_of(profile, module) : "";
			if (!matches[i] || packages_differ(first_package, own))
				continue;
			is_chosen[i] = true;
			first_package = *own ? own : first_package;
		}
	}
}

uint32_t pgo_choose_go_program(const struct profile *profile, const named_file_vec *named, bool *is_chosen)
{
	AUTO_FREE bool *eligible = start_choice(profile, named, is_chosen);
	add_named_go_files(profile, eligible, named, is_chosen);
	add_kin(profile, eligible, is_same_go_program, is_chosen);
	return profile_busiest_module(profile, is_chosen);
}

/* NO_ID if the stack has a chosen frame, or none of a program. */
static uint32_t program_left_out(const struct profile *profile, const bool *is_chosen, const struct sample *sample)
{
	uint32_t found = NO_ID;
	for (uint32_t i = 0; i < sample->depth; i++) {
		uint32_t id = profile->locations.items[sample->frames[i]].module;
		if (id == NO_ID)
			continue;
		if (is_chosen[id])
			return NO_ID;
		if (profile->modules.items[id].is_program || profile->modules.items[id].go_main_package)
			found = id;
	}
	return found;
}

struct omission {
	const char *path, *build_id;
	uint64_t samples;
};

static int compare_omissions(const void *a, const void *b)
{
	const struct omission *left = a, *right = b;
	if (left->samples != right->samples)
		return COMPARE(right->samples, left->samples);
	int order = strcmp(left->path, right->path);
	return order ? order : strcmp(left->build_id, right->build_id);
}

static void append_omission(text_buffer *text, const struct omission *omission)
{
	text_append(text, "%s%s (", text->count ? ", " : "", *omission->path ? omission->path : "one without a name");
	if (*omission->build_id)
		text_append(text, "build id %.8s, ", omission->build_id);
	text_append(text, "%" PRIu64 " sample%s)", omission->samples, plural(omission->samples));
}

void pgo_warn_of_programs_left_out(const struct profile *profile, const bool *is_chosen, struct warnings *warnings)
{
	enum { MOST_NAMED = 5 };
	AUTO_FREE struct omission *omissions = xcalloc(profile->modules.count, sizeof *omissions);
	vec_each (sample, &profile->samples) {
		uint32_t id = program_left_out(profile, is_chosen, sample);
		if (id != NO_ID)
			omissions[id].samples = add_saturating(omissions[id].samples, sample->count);
	}
	size_t count = 0;
	for (size_t i = 0; i < profile->modules.count; i++)
		if (omissions[i].samples)
			omissions[count++] = (struct omission){
				profile_text(profile, profile->modules.items[i].path),
				profile_text(profile, profile->modules.items[i].build_id), omissions[i].samples};
	if (!count)
		return;
	sort_items(omissions, count, sizeof *omissions, compare_omissions);
	text_buffer text = {0};
	for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
		append_omission(&text, &omissions[i]);
	if (count > MOST_NAMED)
		text_append(&text, " and %zu more", count - MOST_NAMED);
	warning_add(warnings, "other programs were left out: %s; --binary says what the profile is for", text.items);
	vec_free(&text);
}
