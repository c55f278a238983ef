grpc_framing = declare_dependency(
  sources: files('framing.c'),
  dependencies: [grpc_messages, serve_deps],
)
grpc_deps = [grpc_framing, dependency('libnghttp2')]
grpc_sources = files(
  'admission.c',
  'channel.c',
  'client_ctl.c',
  'client_fetch.c',
  'connections.c',
  'dial.c',
  'info_message.c',
  'info_text.c',
  'link.c',
  'profile_service.c',
  'reflection.c',
  'rpc.c',
  'service.c',
)
