/* MSVC's `?` names, through LLVM. Only for demangle.c, and only in builds with the msvc_demangle feature. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* As demangle. */
char *demangle_msvc(const char *name);

#ifdef __cplusplus
}
#endif
