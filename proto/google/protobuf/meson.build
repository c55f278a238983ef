# Generated code includes these by this folder's path, and meson puts output only where its file is.
well_known_inputs = []
well_known_outputs = []
foreach name : ['duration', 'empty', 'timestamp']
  well_known_inputs += protobuf_include / 'google/protobuf' / name + '.proto'
  well_known_outputs += [name + '.pb-c.c', name + '.pb-c.h']
endforeach

well_known_messages = custom_target(
  'well_known_messages',
  input: well_known_inputs,
  output: well_known_outputs,
  command: [protoc_c, '--proto_path=' + protobuf_include, '--c_out=@OUTDIR@/../..', '@INPUT@'],
)
