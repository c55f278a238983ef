executable(
  'hook_cost',
  'hook_cost.c',
  include_directories: root,
  dependencies: threads,
  override_options: as_users_build,
)
