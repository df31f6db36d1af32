# Each name is tests/unit/test_<name>.c.
unit_tests = [
  'base',
  'cgroup',
  'circulation',
  'collect',
  'instructions',
  'locate',
  'mapped_file',
  'merge',
  'parallel',
  'pdb',
  'session',
  'validate',
  'xca',
  'xpress',
]

cmocka = dependency('cmocka', required: get_option('unit_tests'))
if cmocka.found()
  foreach name : unit_tests
    program = executable('test_' + name, 'unit/test_' + name + '.c',
      dependencies: [topprof_dep, cmocka], build_by_default: get_option('unit_tests').enabled())
    test(name, program, suite: 'unit', timeout: 300, workdir: meson.project_source_root())
  endforeach
endif

print_graphs = executable('print_graphs', 'unit/print_graphs.c', dependencies: topprof_dep)

fuzz_targets = static_library('fuzz_targets', 'fuzz/targets.c', dependencies: topprof_dep)
if get_option('fuzzer')
  executable('fuzz', link_whole: fuzz_targets, dependencies: topprof_dep, link_args: '-fsanitize=fuzzer')
endif

# The distribution's Python comes first, as that is the one its pytest package serves.
python = find_program('/usr/bin/python3', 'python3', required: false)
if python.found() and run_command(python, '-c', 'import pytest', check: false).returncode() == 0
  test('e2e', python,
    args: ['-m', 'pytest', '-q', meson.current_source_dir() / 'e2e'],
    env: {'TOPPROF_BUILD': meson.project_build_root()},
    depends: [commands, print_graphs],
    suite: 'e2e',
    timeout: 1800)
else
  warning('pytest is missing, so `meson test` leaves out the end-to-end tests')
endif
