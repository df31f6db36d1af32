sources += files(
  'dbi.c',
  'identity.c',
  'info.c',
  'inline_sites.c',
  'lines.c',
  'module.c',
  'msf.c',
  'msfz.c',
  'pdb.c',
  'publics.c',
  'reader.c',
  'types.c',
)
