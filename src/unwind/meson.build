sources += files(
  'branches.c',
  'callers.c',
  'calls.c',
  'evidence.c',
  'functions.c',
  'steps.c',
  'unwinder.c',
  'walk_faults.c',
)
