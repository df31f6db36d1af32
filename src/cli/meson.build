sources += files(
  'binutils.c',
  'command.c',
  'compare.c',
  'convert.c',
  'descriptions.c',
  'environment.c',
  'option_table.c',
  'options.c',
  'progress.c',
  'summary.c',
  'usage_checks.c',
)
