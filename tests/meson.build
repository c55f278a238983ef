add_languages('cpp', native: false)

# Profiled programs are built as distributions build theirs, whatever this build's options.
as_users_build = ['optimization=2', 'debug=true', 'b_sanitize=none']

subdir('unit/proto')
subdir('unit/symbols')
subdir('unit/control')
subdir('unit/channel')
subdir('unit/collector')
subdir('unit/recorder')
subdir('fuzz')
subdir('programs')
subdir('bench')
subdir('hosts')
subdir('trees')

profile_module = custom_target(
  input: profile_proto,
  output: 'profile_pb2.py',
  command: [
    find_program('protoc'),
    '--proto_path=' + meson.project_source_root() / 'proto',
    '--python_out=@OUTDIR@',
    meson.project_source_root() / 'proto/profile.proto',
  ],
  build_by_default: true,
)

subdir('stress')
