# Programs that each do one thing that real software does, and that profilers trip over.
hosts = [
  'allocates_before_main.c',
  'brings_own_allocator.c',
  'cancels_blocked_reader.c',
  'closes_all_fds.c',
  'drops_privileges.c',
  'execs_with_clean_environment.c',
  'exits_without_cleanup.c',
  'forks_while_threads_allocate.c',
  'handles_faults_on_altstack.c',
  'installs_seccomp_filter.c',
  'loads_and_unloads_libraries.c',
  'loads_relative_to_origin.c',
  'main_thread_exits_first.c',
  'relies_on_errno.c',
  'resets_signal_handlers.c',
  'runs_on_tiny_stacks.c',
  'sleeps_without_retry.c',
  'throws_exceptions.cc',
  'unshares_user_namespace.c',
  'uses_every_allocation_call.c',
  'uses_sigprof_itself.c',
  'waits_on_condition_variables.c',
]

foreach source : hosts
  executable(
    source.split('.')[0],
    source,
    c_args: '-Wno-unused-parameter',
    dependencies: [threads, libm],
    override_options: as_users_build,
  )
endforeach
