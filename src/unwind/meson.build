sources += files(
  'branches.c',
  'caller_search.c',
  'callers.c',
  'calls.c',
  'evidence.c',
  'functions.c',
  'rules.c',
  'steps.c',
  'unwinder.c',
  'walk_faults.c',
)
