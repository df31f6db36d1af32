sources += files(
  'gates.c',
  'inputs.c',
  'option_table.c',
  'options.c',
  'pipeline.c',
  'progress.c',
  'report.c',
  'statistics.c',
  'summary.c',
)
