foreach name : ['hook_cost', 'mark_cost']
  executable(
    name,
    name + '.c',
    include_directories: root,
    dependencies: threads,
    override_options: as_users_build,
  )
endforeach
executable('million_samples', 'million_samples.c', dependencies: proto)
