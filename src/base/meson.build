sources += files(
  'archive.c',
  'arena.c',
  'build_id.c',
  'decompress.c',
  'error.c',
  'gzip.c',
  'hash.c',
  'intern.c',
  'json.c',
  'machine.c',
  'memory.c',
  'os/file.c',
  'os/host.c',
  'os/http.c',
  'os/library.c',
  'os/output.c',
  'os/parallel.c',
  'os/process.c',
  'os/thread.c',
  'source.c',
  'text.c',
  'vec.c',
  'warnings.c',
)
if get_option('static')
  sources += files('os/static_libc.c')
endif
