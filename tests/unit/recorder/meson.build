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

http_stream = declare_dependency(
  sources: files('../../../preload/recorder/http_stream.c', '../../../preload/recorder/request_line.c'),
  include_directories: root,
)
test(
  'recorder http_stream',
  executable('test_http_stream', 'test_http_stream.c', dependencies: [cmocka, libm, http_stream]),
  suite: 'unit',
)
