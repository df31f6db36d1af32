project('topprof', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
is_windows = host_machine.system() == 'windows'
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', language: 'c')
add_project_arguments('-DTOPPROF_VERSION="@0@"'.format(meson.project_version()), language: 'c')
add_project_arguments('-DVALIDATE_STAGES=@0@'.format(get_option('validate').to_int()), language: 'c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wconversion', '-Wsign-conversion', '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes',
    '-Wundef', '-Wvla', '-Wwrite-strings', '-Wpointer-arith', '-Wimplicit-fallthrough'),
  language: 'c')
# Clang fuses a multiplication and an addition where the processor can, and weights would then differ between machines.
add_project_arguments(cc.get_supported_arguments('-ffp-contract=off'), language: 'c')

libraries = [
  dependency('libcjson', include_type: 'system'),
  dependency('libdw', include_type: 'system'),
  dependency('libelf', include_type: 'system'),
  dependency('liblzma'),
  dependency('libprotobuf-c'),
  dependency('libzstd'),
  dependency('zlib'),
  cc.find_library('bz2', has_headers: 'bzlib.h'),
  cc.find_library('deflate', has_headers: 'libdeflate.h'),
  cc.find_library('iberty'),
  cc.find_library('m'),
  cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
]

# The optional features of this build, as --version lists them.
features = []

# These are loaded when first needed, so only their headers are used here, unless the build is static.
foreach name : is_windows ? ['libarchive'] : ['libarchive', 'libcurl']
  optional = dependency(name, required: get_option(name), include_type: 'system')
  if optional.found()
    features += name
    libraries += get_option('static') ? optional : optional.partial_dependency(compile_args: true, includes: true)
    add_project_arguments('-DHAVE_' + name.to_upper(), language: 'c')
  endif
endforeach

if is_windows
  features += 'winhttp'
  # Windows 10; C99's printf; and as much stack for each thread as on Linux.
  add_project_arguments('-D_WIN32_WINNT=0x0A00', '-D__USE_MINGW_ANSI_STDIO=1', language: 'c')
  libraries += [cc.find_library('shlwapi'), cc.find_library('winhttp')]
  libraries += declare_dependency(link_args: ['-municode', '-static', '-Wl,--stack,8388608'])
else
  libraries += [dependency('threads'), cc.find_library('dl', required: false)]
endif

if get_option('static') or is_windows
  add_project_arguments('-DSTATIC_BUILD', language: 'c')
endif
if get_option('static') and not is_windows
  # glibc warns of each function that would load a shared library, so the link fails if one is left.
  static_link_args = ['-static-pie', '-Wl,--fatal-warnings']
  foreach name : ['iconv_open', 'nl_langinfo', 'getservbyname', 'getservbyport_r']
    static_link_args += '-Wl,--wrap=' + name
  endforeach
  libraries += declare_dependency(link_args: static_link_args)
endif

# Only LLVM's small demangling library is linked, and statically, so that nothing more is loaded at start-up.
llvm_prefix = get_option('llvm_prefix')
llvm_folders = []
if llvm_prefix != ''
  llvm_folders = [llvm_prefix / 'include', llvm_prefix / 'lib']
else
  llvm_config = find_program('llvm-config', required: get_option('msvc_demangle'))
  if llvm_config.found()
    llvm_folders = run_command(llvm_config, '--includedir', '--libdir', check: true).stdout().strip().split('\n')
  endif
endif
if llvm_folders.length() > 0 and add_languages('cpp', native: false, required: get_option('msvc_demangle'))
  llvm_demangle = meson.get_compiler('cpp').find_library('LLVMDemangle', static: true,
    dirs: llvm_folders[1], required: get_option('msvc_demangle'))
  if llvm_demangle.found()
    features += 'msvc-demangle'
    add_project_arguments('-DHAVE_MSVC_DEMANGLE', language: 'c')
    add_project_arguments('-std=c++17', '-fno-exceptions', '-fno-rtti', '-isystem' + llvm_folders[0], language: 'cpp')
    libraries += declare_dependency(dependencies: llvm_demangle,
      link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--wrap=realloc'])
  endif
endif

add_project_arguments(
  '-DTOPPROF_FEATURES="@0@"'.format(features.length() > 0 ? ' '.join(features) : 'none'), language: 'c')

subdir('src')

commands = []
foreach name : ['perf2pprof', 'etl2pprof', 'pprof-fixup', 'pprof-diff', 'addr2line-pdb', 'nm-pdb']
  commands += executable(name, 'src/cli' / name.underscorify() + '_main.c', dependencies: topprof_dep, install: true)
endforeach
if is_windows
  subdir_done()
endif

# In a folder of its own, since it shadows another project's program for those who put it on PATH.
commands += executable('perf_to_profile', 'src/cli/perf_to_profile_main.c', dependencies: topprof_dep,
  install: true, install_dir: get_option('libexecdir') / 'topprof')

# One file, which works with the pprof-fixup beside it.
subdir('src/fleet')
commands += custom_target(input: fleet_modules, output: 'topprof-fleet',
  command: [find_program('python3'), files('scripts/lib/make_zipapp.py'), '@OUTPUT@', 'topprof_fleet', '@INPUT@'],
  install: true, install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')

# Their generator has to run here, which a cross build may not allow.
if meson.can_run_host_binaries()
  subdir('src/cli/manual')
endif

subdir('tests')
