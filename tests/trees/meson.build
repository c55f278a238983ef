# Programs that make process trees, end in every way, and meet faults and limits.
foreach name : ['act', 'scribble']
  executable(
    name,
    name + '.c',
    include_directories: root,
    dependencies: threads,
    override_options: as_users_build,
  )
endforeach

executable(
  'static_program',
  'greet.c',
  link_args: '-static',
  pie: false,
  override_options: as_users_build,
)

# The same size, so that one is loaded where the other was.
foreach name : ['red', 'tan']
  shared_module(
    name,
    'plugin.c',
    c_args: '-DWORK=work_in_' + name,
    name_prefix: '',
    include_directories: root,
    override_options: as_users_build,
  )
endforeach
