write_manual = executable('write-manual', 'completion.c', 'main.c', 'man_page.c', dependencies: topprof_dep)

foreach name : ['perf2pprof', 'etl2pprof', 'pprof-fixup', 'pprof-diff', 'topprof-fleet', 'addr2line-pdb', 'nm-pdb']
  commands += custom_target(output: name + '.1', command: [write_manual, 'man', name], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
endforeach

# bash-completion loads the file that has the command's name.
foreach name : ['perf2pprof', 'etl2pprof', 'pprof-fixup', 'pprof-diff', 'topprof-fleet']
  commands += custom_target(output: name, command: [write_manual, 'bash', name], capture: true,
    install: true, install_dir: get_option('datadir') / 'bash-completion/completions', install_mode: 'rw-r--r--')
  commands += custom_target(output: '_' + name, command: [write_manual, 'zsh', name], capture: true,
    install: true, install_dir: get_option('datadir') / 'zsh/site-functions')
endforeach
