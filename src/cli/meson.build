sources += files(
  'binutils.c',
  'descriptions.c',
  'option_table.c',
  'options.c',
  'pipeline.c',
  'progress.c',
  'summary.c',
)
