sources += files(
  'columns.c',
  'source_paths.c',
  'stacks.c',
  'trim.c',
  'weights.c',
)
