sources += files(
  'cache.c',
  'debuginfod.c',
  'elf_paths.c',
  'symbol_path.c',
  'symbol_stores.c',
  'windows_path.c',
)
