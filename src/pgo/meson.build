sources += files(
  'go.c',
  'go_libraries.c',
  'program.c',
)
