sources += files(
  'address_space.c',
  'collector.c',
  'event_columns.c',
  'images.c',
  'selection.c',
  'tally.c',
  'tasks.c',
)
