sources += files(
  'perf/attrs.c',
  'perf/callchain.c',
  'perf/features.c',
  'perf/header.c',
  'perf/order.c',
  'perf/perf.c',
  'perf/samples.c',
  'perf/stream.c',
  'perf/tasks.c',
  'registry.c',
)
