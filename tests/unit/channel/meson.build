foreach name : ['records', 'ring']
  test(
    'channel ' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      meson.project_source_root() / 'preload/channel' / name + '.c',
      include_directories: root,
      dependencies: [cmocka, libm, threads],
    ),
    suite: 'unit',
    timeout: 120,
  )
endforeach
