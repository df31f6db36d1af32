sources += files(
  'common_names.c',
  'comparison.c',
  'difference.c',
  'shares.c',
  'tables.c',
)
