/* What libelf and libdw expect of configure and glibc. The POSIX headers that Windows lacks all lead here. */
#pragma once

#include <fcntl.h>
#include <libgen.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HAVE_DECL_MEMPCPY 1
#define HAVE_DECL_MEMRCHR 0
#define HAVE_ERR_H 1
#define HAVE_STDATOMIC_H 1
#define dgettext(domain, text) (text)
#define error libdw_error

/* The default is long, which would cut the signatures of type units to 32 bits. */
#define HASHTYPE uint64_t

#define LITTLE_ENDIAN 1234
#define BIG_ENDIAN 4321
#define BYTE_ORDER LITTLE_ENDIAN
#define bswap_16 __builtin_bswap16
#define bswap_32 __builtin_bswap32
#define bswap_64 __builtin_bswap64
#define be32toh bswap_32
#define be64toh bswap_64
#define htobe64 bswap_64

/* topprof hands over bytes. A path inside debug information must never be opened: it could name a network share. */
#define open(...) (-1)
#define realpath(...) NULL
#define fcntl(...) (-1)
#define pread(...) (-1)
#define pwrite(...) (-1)
#define MAP_FAILED ((void *)-1)
#define mmap(...) MAP_FAILED
#define munmap(...) ((void)0)
#define sysconf(name) 4096

/* Only one thread at a time may use a Dwarf anyway, since most of its caches have no lock. */
typedef int pthread_rwlock_t;
#define pthread_rwlock_init(lock, attributes) 0
#define pthread_rwlock_destroy(lock) 0
#define pthread_rwlock_rdlock(lock) 0
#define pthread_rwlock_tryrdlock(lock) 0
#define pthread_rwlock_wrlock(lock) 0
#define pthread_rwlock_unlock(lock) 0

#define ARMAG "!<arch>\n"
#define SARMAG 8
#define ARFMAG "`\n"
struct ar_hdr {
	char ar_name[16], ar_date[12], ar_uid[6], ar_gid[6], ar_mode[8], ar_size[10], ar_fmag[2];
};

#define stpcpy(to, from) (strcpy(to, from) + strlen(from))

#define tsearch balanced_tsearch
#define tfind balanced_tfind
#define tdestroy balanced_tdestroy
void *tsearch(const void *key, void **root, int (*compare)(const void *, const void *));
void *tfind(const void *key, void *const *root, int (*compare)(const void *, const void *));
void tdestroy(void *root, void (*free_key)(void *));

#include <eu-config.h>
