sources += files(
  'arena.c',
  'error.c',
  'expand.c',
  'file.c',
  'hash.c',
  'intern.c',
  'memory.c',
  'parallel.c',
  'process.c',
  'text.c',
  'vec.c',
  'warnings.c',
)
