sources += files(
  'gates.c',
  'input_list.c',
  'inputs.c',
  'listing.c',
  'report.c',
  'statistics.c',
)
