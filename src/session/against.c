#include "session/against.h"

#include "pgo/fit/go_build.h"
#include "pgo/fit/native_build.h"

static bool read_go_build(struct call_table *build, const char *path, struct error *err)
{
	if (go_build_read(build, path, err))
		return true;
	return err->kind == ERR_NOT_FOUND &&
	       error_set(err, ERR_UNSUPPORTED,
			 "%s is not a Go program; for another compiler's, add --format llvm or --format gcc", path);
}

static bool read_native_build(struct call_table *build, const struct settings *settings, struct binaries *binaries,
			      enum fit_compiler compiler, struct error *err)
{
	struct native_build native;
	bool ok = native_build_decode(&native, binaries, err);
	if (ok) {
		struct symbolize_options options = {.no_demangle = settings->symbolize.no_demangle,
						    .jobs = settings->jobs};
		struct warnings ignored = {0};
		symbolize_profile(native.profile, binaries, &options, &ignored);
		warnings_deinit(&ignored);
		ok = native_build_list(&native, compiler, build, err);
	}
	native_build_close(&native);
	return ok;
}

/* The new build gets a set of binaries of its own, so that it is never taken for the one that was recorded. */
static bool read_build(struct call_table *build, const struct settings *settings, enum fit_compiler compiler,
		       struct error *err)
{
	const char *path = settings->against;
	struct binaries_settings own = {
		.named = {&path, 1, 1}, .places = settings->binaries.places, .names_operands = true};
	struct binaries *binaries = binaries_create(&own, err);
	bool ok = binaries && (compiler == FIT_GO ? read_go_build(build, path, err)
						  : read_native_build(build, settings, binaries, compiler, err));
	binaries_destroy(binaries);
	return ok;
}

bool against_measure(struct session *session, struct loaded_profile *loaded, const struct write_request *request,
		     struct error *err)
{
	const struct settings *settings = session->settings;
	struct fit_subject subject = {loaded->profile, FIT_GO, request->is_program, request->execution};
	if (settings->writer->counts == COUNTS_BY_LINE)
		subject.compiler = settings->writer == writer_named("gcc") ? FIT_GCC : FIT_CLANG;
	struct intern_table names = {0};
	struct call_table build = {.names = &names};
	bool ok = read_build(&build, settings, subject.compiler, err) &&
		  fit_measure(&loaded->fit, &subject, &build, settings->refits, err);
	call_table_deinit(&build);
	intern_table_deinit(&names);
	return ok || error_prefix(err, "--against");
}
