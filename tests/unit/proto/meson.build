proto_example = static_library('proto_example', 'example.c', dependencies: proto)

foreach name : ['profile', 'pprof_writer', 'pprof_reader', 'profile_merge', 'gzip']
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      profile_messages[1],
      link_with: proto_example,
      dependencies: [proto, cmocka],
    ),
    suite: 'unit',
    timeout: 120,
  )
endforeach
