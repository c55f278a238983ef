executable(
  'hook_cost',
  'hook_cost.c',
  include_directories: root,
  dependencies: threads,
  override_options: as_users_build,
)
executable('million_samples', 'million_samples.c', dependencies: proto)
