sources += files(
  'pprof.c',
  'registry.c',
)
