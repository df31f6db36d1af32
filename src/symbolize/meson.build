sources += files(
  'elf_file.c',
)
