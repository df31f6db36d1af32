#include "symbolize/demangle.h"

#include <setjmp.h>

#include "base/text.h"
#include "binaries/windows_symbols.h"
#include "symbolize/demangle_msvc.h"

/* Keeps out libiberty.h, which declares an xmalloc and a basename of its own. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

/* The demangler's stack grows with its input, and back-references let its output grow exponentially. */
enum { MAX_MANGLED_SIZE = 8192, MAX_DEMANGLED_SIZE = 65536 };

struct demangled_text {
	text_buffer text;
	jmp_buf give_up;
};

typedef int demangler(const char *mangled, int options, demangle_callbackref callback, void *context);

static void append_piece(const char *piece, size_t size, void *context)
{
	struct demangled_text *output = context;
	if (output->text.count + size > MAX_DEMANGLED_SIZE)
		longjmp(output->give_up, 1); /* libiberty has no other way to stop; its state is on the stack */
	text_append_bytes(&output->text, piece, size);
}

static bool run_demangler(demangler *run, const char *mangled, int options, struct demangled_text *output)
{
	output->text.count = 0;
	if (setjmp(output->give_up))
		return false;
	return run(mangled, options, append_piece, output) && output->text.count;
}

char *demangle(const char *name)
{
#ifdef HAVE_MSVC_DEMANGLE
	if (*name == '?')
		return demangle_msvc(name);
#endif
	if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R"))
		return NULL;
	size_t length = strcspn(name, "@");                    /* "@plt" stays */
	if (length > MAX_MANGLED_SIZE || strpbrk(name, "/([")) /* Go's, whatever they start with */
		return NULL;
	AUTO_FREE char *mangled = xstrndup(name, length);
	struct demangled_text output = {0};
	/* Rust's older names are valid C++ names too. libiberty's own limit would refuse C++ names over 1024 bytes. */
	if (!run_demangler(rust_demangle_callback, mangled, DMGL_NO_OPTS, &output) &&
	    !run_demangler(cplus_demangle_v3_callback, mangled, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, &output)) {
		vec_free(&output.text);
		return NULL;
	}
	text_append(&output.text, "%s", name + length);
	return output.text.items;
}

char *demangle_decorated(const char *name)
{
	struct arena storage = {0};
	const char *plain = windows_undecorate(name, &storage);
	char *shown = demangle(plain);
	if (!shown && plain != name)
		shown = demangle(name);
	if (!shown)
		shown = xstrdup(plain);
	arena_deinit(&storage);
	return shown;
}
