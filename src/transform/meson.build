sources += files(
  'columns.c',
  'go_wrappers.c',
  'source_paths.c',
  'stacks.c',
  'trim.c',
  'weights.c',
)
