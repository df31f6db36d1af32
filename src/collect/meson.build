sources += files(
  'address_space.c',
  'anonymous.c',
  'collector.c',
  'dsos.c',
  'event_columns.c',
  'frame_resolver.c',
  'profile_selection.c',
  'sample_queue.c',
  'selection.c',
  'tally.c',
  'tasks.c',
  'unwind_queue.c',
)
