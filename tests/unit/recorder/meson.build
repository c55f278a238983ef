foreach name, folder : {'rule_cache': 'unwind', 'seccomp_filters': 'recorder', 'tracked_blocks': 'recorder'}
  test(
    'recorder ' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      meson.project_source_root() / 'preload' / folder / name + '.c',
      include_directories: root,
      dependencies: [cmocka, libm, threads],
    ),
    suite: 'unit',
    timeout: 120,
  )
endforeach
