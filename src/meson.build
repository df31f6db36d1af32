sources = []
subdir('base')
subdir('profile')
subdir('pdb')
subdir('symbolize')
subdir('collect')
subdir('readers')
subdir('transform')
subdir('writers')
subdir('cli')

includes = include_directories('.')
topprof_lib = static_library('topprof', sources, include_directories: includes, dependencies: libraries)
topprof_dep = declare_dependency(link_with: topprof_lib, include_directories: includes, dependencies: libraries)
