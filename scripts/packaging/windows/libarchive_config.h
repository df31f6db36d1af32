/* libarchive's configuration: the one for mingw-w64 that it ships among Android's, with our decompressors. */
#include <contrib/android/config/windows_host.h>

#define __LIBARCHIVE_CONFIG_H_INCLUDED 1
#define HAVE_BZLIB_H 1
#define HAVE_LIBLZMA 1
#define HAVE_LIBZSTD 1
#define HAVE_LZMA_H 1
#define HAVE_ZLIB_H 1
#define HAVE_ZSTD_H 1

/*
 * It converts names to the locale's code page, and drops those that it cannot, but msvcrt.dll has no UTF-8 locale.
 * With a language that it does not know, old zip files' names are read in the system's OEM code page.
 */
#include <locale.h>
#define setlocale(category, name) "unknown.65001"
