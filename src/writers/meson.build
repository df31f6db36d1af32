sources += files(
  'gcc.c',
  'llvm.c',
  'pprof.c',
  'sample_tree.c',
  'registry.c',
)
