sources += files(
  'archive.c',
  'arena.c',
  'error.c',
  'expand.c',
  'file.c',
  'gzip.c',
  'hash.c',
  'host.c',
  'http.c',
  'intern.c',
  'json.c',
  'library.c',
  'machine.c',
  'memory.c',
  'output.c',
  'parallel.c',
  'process.c',
  'source.c',
  'text.c',
  'vec.c',
  'warnings.c',
)
if get_option('static')
  sources += files('static_libc.c')
endif
