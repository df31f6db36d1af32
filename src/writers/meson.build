sources += files(
  'bolt.c',
  'call_clusters.c',
  'flamegraph/call_tree.c',
  'flamegraph/flamegraph.c',
  'folded.c',
  'plain_stacks.c',
  'gcc.c',
  'gcc_call_sites.c',
  'gcc_summary.c',
  'gcc_version.c',
  'linked_binary.c',
  'llvm.c',
  'order.c',
  'pprof.c',
  'sample_tree.c',
  'registry.c',
)

sources += custom_target('flamegraph_page',
  input: ['flamegraph/embed.py', 'flamegraph/page.html', 'flamegraph/page.css', 'flamegraph/page.js'],
  output: 'flamegraph_page.h',
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@'])
