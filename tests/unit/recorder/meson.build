preload = meson.project_source_root() / 'preload'
http_stream_sources = files(preload / 'recorder/http_stream.c', preload / 'recorder/request_line.c')
http_stream = declare_dependency(sources: http_stream_sources, include_directories: root)

foreach name, sources : {
  'http_stream': http_stream_sources,
  'rule_cache': preload / 'unwind/rule_cache.c',
  'seccomp_filters': preload / 'recorder/seccomp_filters.c',
  'tracked_blocks': preload / 'recorder/tracked_blocks.c',
  'unwinder': unwind_sources,
}
  test(
    'recorder ' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      sources,
      include_directories: root,
      dependencies: [cmocka, libm, libunwind_headers, threads],
    ),
    suite: 'unit',
    timeout: 120,
  )
endforeach
