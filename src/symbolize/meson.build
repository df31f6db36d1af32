sources += files(
  'elf_file.c',
)
subdir('dwarf')
