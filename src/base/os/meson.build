sources += files(
  'cgroup.c',
  'file.c',
  'http.c',
  'http_exchange.c',
  'library.c',
  'output.c',
  'parallel.c',
  'path.c',
  'pool.c',
  'process.c',
  'root.c',
  'scratch.c',
  'turns.c',
  'url.c',
)

system = is_windows ? 'windows' : 'posix'
foreach name : ['descriptor', 'file', 'host', 'http', 'output', 'process', 'thread', 'utf8_locale']
  sources += files(system / name + '.c')
endforeach
if is_windows
  sources += files('windows/full_path.c', 'windows/wide.c', 'windows/wildcards.c')
elif get_option('static')
  sources += files('posix/static_libc.c')
endif
