sources += files(
  'identity.c',
)
