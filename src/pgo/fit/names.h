/* What a function's name says, in Go and in the languages of Clang and GCC. */
#pragma once

#include "pgo/fit/call_table.h"
#include "profile/profile.h"

enum fit_compiler { FIT_GO, FIT_CLANG, FIT_GCC };

/* A function of a profile, without sites, under the name by which the compiler would look it up. */
struct listed_function list_function(struct intern_table *names, const struct profile *profile, uint32_t function,
				     enum fit_compiler compiler);
uint32_t intern_file_name(struct intern_table *names, const char *path);

/* Such as main.f.func1, main.f.func1.2 and main.f-range1. */
bool go_is_closure(const char *name);
/* Whether they differ at most in the numbers of closures. */
bool go_are_sibling_closures(const char *a, const char *b);
/*
 * Inlining main.g into main.f copies its closure as main.f.g.func1. The compiler has applied its profile by then, so
 * such a name means nothing to it. `table` is asked whether main.f is a function, as against a type.
 */
bool go_is_closure_copy(const struct call_table *table, const char *name);
bool go_is_method_or_closure(const char *name);
bool go_have_same_type_arguments(const char *a, const char *b);
/* Such as a signal's handler, under which a stack shows a line that calls nothing, or something else. */
bool go_is_entered_without_call(const char *name);
/* Whether the call stands in no source, like those for `append` and maps, so that the compiler looks no weight up. */
bool go_is_implicit_call(const char *caller, const char *callee);
/* Whether the call is behind a check that seldom fails, so that a hot line may have it and never be seen in it. */
bool go_is_rare_call(const char *callee);
