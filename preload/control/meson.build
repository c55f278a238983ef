# The part that a host needs to read its settings. It allocates nothing.
control_host_sources = files(
  'function_list.c',
  'kinds.c',
  'labels.c',
  'problem.c',
  'quantity.c',
  'settings.c',
  'socket_name.c',
)
control_sources = control_host_sources + files('command.c', 'lines.c', 'reply.c', 'text.c')

control = declare_dependency(
  link_with: static_library('control', control_sources, include_directories: root),
  dependencies: iberty,
  include_directories: root,
)
