sources += files(
  'dwarf.c',
  'elf_image.c',
  'lines.c',
  'names.c',
  'reader.c',
  'scopes.c',
  'sections.c',
  'split.c',
  'unit.c',
  'unit_index.c',
)
