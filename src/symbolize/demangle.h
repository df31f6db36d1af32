/* C++ and Rust names as pprof shows them: with template arguments, without parameters, return type or hash. */
#pragma once

/* For the caller to free. NULL for any other name, and for one that is unreasonably large. Safe in any thread. */
char *demangle(const char *name);
