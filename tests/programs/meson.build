# Programs that know, or measure, what their profiles should say.
programs = [
  'calls.cc',
  'contend.c',
  'cpp_names.cc',
  'cpu_mix.c',
  'deny_perf.c',
  'every_allocation.cc',
  'generates_code.c',
  'heap_moves.c',
  'heap_sites.c',
  'hoard.c',
  'hot_line.c',
  'marked.c',
  'may_use_breakpoints.c',
  'may_use_perf.c',
  'obey.c',
  'odd_frames.c',
  'relay.c',
  'same_stacks.c',
  'short_threads.c',
  'stand_still.c',
  'start_files.c',
  'starved.c',
  'take_debug_registers.c',
  'waits.c',
  'wall_mix.c',
]

foreach source : programs
  executable(
    source.split('.')[0],
    source,
    include_directories: root,
    c_args: '-fomit-frame-pointer',
    cpp_args: ['-std=gnu++17', '-fsized-deallocation'],
    dependencies: threads,
    override_options: as_users_build,
  )
endforeach

executable(
  'wall_mix_with_frame_pointers',
  'wall_mix.c',
  include_directories: root,
  c_args: '-fno-omit-frame-pointer',
  dependencies: threads,
  override_options: as_users_build,
)

foreach name : ['marked', 'start_files']
  executable(
    name + '_without_pie',
    name + '.c',
    include_directories: root,
    c_args: '-fno-pie',
    link_args: '-no-pie',
    pie: false,
    dependencies: threads,
    override_options: as_users_build + ['b_pie=false'],
  )
endforeach

shared_module('plugin', 'plugin.c', include_directories: root, override_options: as_users_build)

shared_module(
  'early_bird',
  'early_bird.c',
  include_directories: root,
  link_args: '-Wl,-z,initfirst',
  override_options: as_users_build,
)

foreach name : ['first_twin', 'second_twin']
  shared_module(
    name,
    'twin.c',
    include_directories: root,
    c_args: '-DNAME=' + name,
    override_options: as_users_build,
  )
endforeach

executable(
  'hoard_with_own_malloc',
  'hoard.c',
  'own_malloc.c',
  include_directories: root,
  dependencies: threads,
  override_options: as_users_build,
)

# Each way in which a program can reach an imported function.
screen = shared_library(
  'screen',
  'screen.c',
  include_directories: root,
  override_options: as_users_build,
)
game_loops = {
  'game_loop': [[], ['-Wl,-z,lazy']],
  'game_loop_with_relro': [[], ['-Wl,-z,now,-z,relro']],
  'game_loop_without_plt': [['-fno-plt'], ['-Wl,-z,relro']],
  'game_loop_comparing': [['-DCOMPARES_POINTERS'], []],
  'game_loop_comparing_without_pie': [['-DCOMPARES_POINTERS', '-fno-pie'], ['-no-pie']],
}
foreach name, flags : game_loops
  is_pie = '-no-pie' not in flags[1]
  executable(
    name,
    'game_loop.c',
    include_directories: root,
    c_args: flags[0],
    link_args: flags[1],
    link_with: screen,
    pie: is_pie,
    override_options: as_users_build + (is_pie ? [] : ['b_pie=false']),
  )
endforeach

shared_module(
  'level',
  'level.c',
  include_directories: root,
  link_with: screen,
  override_options: as_users_build,
)

executable(
  'stand_in',
  'stand_in.c',
  include_directories: root,
  link_with: shared_library('stand_in_sdl', 'stand_in_sdl.c', override_options: as_users_build),
  dependencies: threads,
  override_options: as_users_build,
)
