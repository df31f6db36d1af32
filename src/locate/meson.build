sources += files(
  'any_case.c',
  'cache.c',
  'debuginfod.c',
  'downloader.c',
  'dwarf_paths.c',
  'elf_paths.c',
  'locator.c',
  'search.c',
  'symbol_path.c',
  'symbol_stores.c',
  'symfs.c',
  'windows_paths.c',
)
