foreach name : ['hook_cost', 'life_cost', 'many_calls', 'many_things', 'mark_cost', 'sample_cost']
  executable(
    name,
    name + '.c',
    include_directories: root,
    dependencies: threads,
    override_options: as_users_build,
  )
endforeach

foreach name : ['counting_shim', 'floor_shim', 'floor_signal']
  shared_module(
    name,
    name + '.c',
    name_prefix: '',
    # As in libprof.so: other libraries' constructors allocate.
    link_args: '-Wl,-z,initfirst',
    override_options: as_users_build,
  )
endforeach

foreach name, options : {
  'walk_cost': [],
  'walk_cost_with_frame_pointers': ['-fno-omit-frame-pointer', '-DHAS_FRAME_POINTERS'],
}
  executable(
    name,
    'walk_cost.c',
    unwind_sources,
    c_args: options,
    include_directories: root,
    dependencies: libunwind_headers,
    override_options: as_users_build,
  )
endforeach

executable('million_samples', 'million_samples.c', dependencies: proto)
