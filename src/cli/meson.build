sources += files(
  'binutils.c',
  'command.c',
  'compare.c',
  'convert.c',
  'descriptions.c',
  'environment.c',
  'fleet_steps.c',
  'option_table.c',
  'options.c',
  'progress.c',
  'summary.c',
  'usage_checks.c',
)
