sources += files(
  'code.c',
  'elf_search.c',
  'elf_sources.c',
  'go_source.c',
  'kernel_symbols.c',
  'layout.c',
  'pdb_source.c',
  'pe_sources.c',
  'symbols.c',
  'user_symbols.c',
  'windows_search.c',
  'windows_symbols.c',
)
