sources += files(
  'columns.c',
  'source_paths.c',
  'stacks.c',
)
