stress_programs = []
foreach name : ['distinct_stacks', 'live_threads', 'process_churn', 'steady_load', 'thread_churn']
  stress_programs += executable(
    name,
    name + '.c',
    include_directories: root,
    dependencies: threads,
    override_options: as_users_build,
  )
endforeach

alias_target('stress', stress_programs, libprof, prof, profile_module)
