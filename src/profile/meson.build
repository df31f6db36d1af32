sources += files(
  'branch_counts.c',
  'canonical.c',
  'columns.c',
  'counting.c',
  'event_name.c',
  'labels.c',
  'main_module.c',
  'merge.c',
  'module_comment.c',
  'module_kind.c',
  'profile.c',
  'samples.c',
  'serialize.c',
  'units.c',
  'validate.c',
)

pprof_schema = custom_target('pprof schema',
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])
# Generated code is not held to our warnings.
libraries += declare_dependency(
  sources: pprof_schema[1],
  include_directories: include_directories('.', is_system: true),
  link_with: static_library('pprof_schema', pprof_schema, c_args: '-w', dependencies: libraries))
