sources += files(
  'address_space.c',
  'anonymous.c',
  'collector.c',
  'event_columns.c',
  'images.c',
  'locator.c',
  'profile_selection.c',
  'sample_queue.c',
  'selection.c',
  'tally.c',
  'tasks.c',
  'unwind_queue.c',
)
