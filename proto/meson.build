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

# For prof alone. Empty, Duration and Timestamp come with protobuf.
protobuf_include = dependency('protobuf').get_variable('includedir')
grpc_protos = files('profile_service.proto', 'reflection.proto', 'reflection_v1alpha.proto')
grpc_protoc = [protoc_c, '--proto_path=@CURRENT_SOURCE_DIR@', '--proto_path=' + protobuf_include]
subdir('google/protobuf')
grpc_generated = custom_target(
  'grpc_messages',
  input: grpc_protos,
  output: ['profile_service.pb-c.c', 'profile_service.pb-c.h', 'reflection.pb-c.c', 'reflection.pb-c.h'],
  command: [grpc_protoc, '--c_out=@OUTDIR@', '@INPUT0@', '@INPUT1@'],
)
grpc_descriptors = custom_target(
  input: grpc_protos,
  output: 'descriptors.pb',
  command: [grpc_protoc, '--include_imports', '--descriptor_set_out=@OUTPUT@', '@INPUT@'],
)
grpc_descriptor_bytes = custom_target(
  input: grpc_descriptors,
  output: 'descriptors.inc',
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed -E "s/[0-9]+/&,/g"', '@INPUT@'],
  capture: true,
)
grpc_messages = declare_dependency(
  sources: [well_known_messages, grpc_generated, grpc_descriptor_bytes],
  include_directories: include_directories('.'),
  dependencies: proto,
)
