protobuf_c = dependency('libprotobuf-c', static: true)
protoc_c = find_program('protoc-c')

profile_proto = files('profile.proto')
profile_messages = custom_target(
  'profile_messages',
  input: profile_proto,
  output: ['profile.pb-c.c', 'profile.pb-c.h'],
  command: [protoc_c, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

proto_libraries = [protobuf_c, zlib, iberty, xxhash]
proto = declare_dependency(
  link_with: static_library(
    'proto',
    'gzip.c',
    'id_index.c',
    'pair_index.c',
    'pprof_reader.c',
    'pprof_writer.c',
    'profile.c',
    'profile_copy.c',
    'profile_merge.c',
    'unit.c',
    'utf8.c',
    'value_format.c',
    'wire_field.c',
    profile_messages,
    include_directories: root,
    dependencies: proto_libraries,
  ),
  include_directories: root,
  dependencies: proto_libraries,
)
