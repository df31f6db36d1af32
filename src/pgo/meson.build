sources += files(
  'go.c',
  'program.c',
)
