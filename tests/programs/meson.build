# Programs that know, or measure, what their profiles should say.
programs = [
  'cpu_mix.c',
  'deny_perf.c',
  'may_use_perf.c',
  'obey.c',
  'short_threads.c',
]

foreach source : programs
  executable(
    source.split('.')[0],
    source,
    include_directories: root,
    dependencies: threads,
    override_options: as_users_build,
  )
endforeach
