sources += files(
  'binutils.c',
  'gates.c',
  'input_list.c',
  'inputs.c',
  'listing.c',
  'option_table.c',
  'options.c',
  'pipeline.c',
  'progress.c',
  'report.c',
  'statistics.c',
  'summary.c',
)
