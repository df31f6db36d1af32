#include "session/input_archives.h"

#include "base/compression.h"
#include "base/sort.h"
#include "readers/etl/bundle.h"
#include "readers/foreign.h"
#include "readers/perf/perf.h"

static enum member_use use_of(const char *path, const struct source *content)
{
	enum member_use use = symbol_member_use(path, content);
	/* More layers than a source undoes would escape the bound on the archive's growth. */
	if (use != MEMBER_USELESS || compression_probe(source_head(content)) != NOT_COMPRESSED)
		return use;
	struct error ignored;
	const struct reader *reader = reader_for(content, &ignored);
	if (reader && reader->reads_recordings)
		return MEMBER_RECORDING;
	uint64_t number;
	if (perf_part_number(path, &number))
		return MEMBER_PART;
	return reader ? MEMBER_PROFILE : MEMBER_USELESS;
}

static bool is_no_trace(const struct archive_member *member)
{
	return !bundle_member_is_trace(member);
}

/* PerfView's and Visual Studio's files hold traces, their PDBs, and otherwise only what those programs note. */
static bool is_named_as_bundle(const char *name)
{
	return text_ends_with_any_case(name, ".etl.zip") || text_ends_with_any_case(name, ".diagsession") ||
	       text_ends_with_any_case(name, ".vspx");
}

bool member_is_named_as_recording(const char *path)
{
	AUTO_FREE char *name = compression_plain_path(path_base_name(path));
	return *name != '.' && (text_starts_with(name, "perf.data") || text_ends_with(name, ".data") ||
				text_ends_with_any_case(name, ".etl"));
}

struct survey {
	bool is_bundle, needs_unpacking;
	uint64_t size; /* that the members claim */
};

/* One that is too damaged to be listed counts as a bundle, whose reader says why. */
static bool take_survey(struct survey *survey, struct source *source, struct error *err)
{
	if (!source_make_seekable(source, err))
		return false;
	archive_members members = {0};
	struct error cause;
	bool is_listed = archive_list_members(source, &members, &cause), has_more = false, is_package = false;
	vec_each (member, &members) {
		bool is_trace = bundle_member_is_trace(member);
		survey->is_bundle |= is_trace;
		has_more |= !is_trace && !text_ends_with_any_case(member->name, ".pdb");
		is_package |= text_equal_any_case(member->name, "[Content_Types].xml");
		survey->size = add_saturating(survey->size, member->size);
	}
	survey->is_bundle |= !is_listed && !members.count;
	survey->needs_unpacking = !survey->is_bundle || (has_more && !is_package && !is_named_as_bundle(source->name));
	archive_members_deinit(&members);
	return is_listed || cause.kind != ERR_IO || error_set(err, ERR_IO, "%s", cause.text);
}

static bool is_hidden(const struct unpacked_archive *unpacked, const char *path)
{
	return strstr(path + strlen(unpacked->folder), "/.") != NULL;
}

/* The file that opens the `--threads` folder around `path`, for the caller to free; or NULL. */
static char *entry_beside(const char *path)
{
	AUTO_FREE char *folder = path_directory(path);
	return reader_folder_entry(folder);
}

/* As in a folder, hidden files are passed over. Only one that would be an input is worth a word. */
static void add_item(struct input_archive *archive, const struct unpacked_member *member, bool hidden)
{
	static const enum skip_reason reasons[MEMBER_DAMAGED + 1] = {
		[MEMBER_PART] = SKIP_PART_WITHOUT_HEADER, [MEMBER_USELESS] = SKIP_UNKNOWN_FORMAT,
		[MEMBER_SPECIAL] = SKIP_SPECIAL_MEMBER,   [MEMBER_REPLACED] = SKIP_REPLACED_MEMBER,
		[MEMBER_DAMAGED] = SKIP_DAMAGED,
	};
	bool is_input = member->use == MEMBER_RECORDING || member->use == MEMBER_PROFILE;
	archive->has_inputs |= is_input && !hidden;
	archive->has_symbols |= member->use == MEMBER_SYMBOLS;
	AUTO_FREE char *entry = is_input || member->use == MEMBER_PART ? entry_beside(member->path) : NULL;
	AUTO_FREE char *plain = compression_plain_path(path_base_name(member->path));
	bool is_folder = entry && text_equal(path_base_name(entry), path_base_name(member->path));
	bool is_read_with_folder = entry && !is_folder && (member->use == MEMBER_PART || text_equal(plain, "data"));
	if (member->use == MEMBER_SYMBOLS || (hidden && !is_input) || is_read_with_folder)
		return;
	vec_push(&archive->items,
		 (struct archive_item){is_folder ? path_directory(member->path) : xstrdup(member->path),
				       hidden ? SKIP_HIDDEN : reasons[member->use]});
}

static int compare_members(const void *a, const void *b)
{
	return strcmp(((const struct unpacked_member *)a)->path, ((const struct unpacked_member *)b)->path);
}

static bool add_nested(struct input_archive *archive, struct unpacker *unpacker, const char *path,
		       struct unpacked_archive *parent, struct error *err);

static bool add_contents(struct input_archive *archive, struct unpacker *unpacker, struct source *source,
			 struct unpacked_archive *parent, struct error *err)
{
	struct survey survey = {.needs_unpacking = true};
	if (archive_probe(source_head(source)) != TAR_ARCHIVE && !take_survey(&survey, source, err))
		return false;
	archive->has_inputs |= survey.is_bundle;
	archive->is_bundle |= survey.is_bundle && !parent;
	if (survey.is_bundle && parent)
		vec_push(&archive->items, (struct archive_item){xstrdup(source->path), NOT_SKIPPED});
	if (!survey.needs_unpacking)
		return !parent || unpacked_archive_charge(parent, survey.size, err);
	struct member_filter filter = {survey.is_bundle ? is_no_trace : NULL, use_of};
	struct unpacked_archive *unpacked = unpack_archive(unpacker, source, parent, &filter, err);
	if (!unpacked)
		return false;
	archive->damage = archive->damage ? archive->damage : unpacked->damage;
	vec_sort(&unpacked->members, compare_members);
	vec_each (member, &unpacked->members) {
		if (member->use == MEMBER_PROFILE &&
		    !profile_input_check_growth(member->path, unpacked->outermost->stored_size, member->size, err))
			return false;
		bool hidden = is_hidden(unpacked, member->path);
		if (member->use == MEMBER_ARCHIVE && !hidden) {
			if (!add_nested(archive, unpacker, member->path, unpacked, err))
				return false;
		} else if (member->use != MEMBER_USELESS || !survey.is_bundle) {
			add_item(archive, member, hidden);
		}
	}
	return true;
}

static bool add_nested(struct input_archive *archive, struct unpacker *unpacker, const char *path,
		       struct unpacked_archive *parent, struct error *err)
{
	struct source *source = source_open(path, err);
	bool ok = source && add_contents(archive, unpacker, source, parent, err);
	source_close(source);
	if (ok || err->kind != ERR_NOT_FOUND)
		return ok;
	vec_push(&archive->items, (struct archive_item){xstrdup(path), SKIP_ENCRYPTED});
	return true;
}

bool input_archive_open(struct input_archive *archive, struct unpacker *unpacker, struct source *source,
			struct error *err)
{
	return add_contents(archive, unpacker, source, NULL, err);
}

void input_archive_deinit(struct input_archive *archive)
{
	vec_each (item, &archive->items)
		free(item->path);
	vec_free(&archive->items);
}
