sources += files(
  'go.c',
)
