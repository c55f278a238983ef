grpc_framing = declare_dependency(
  sources: files('framing.c'),
  dependencies: [grpc_messages, serve_deps],
)
grpc_deps = [grpc_framing, dependency('libnghttp2')]
grpc_sources = files(
  'channel.c',
  'client_ctl.c',
  'client_fetch.c',
  'dial.c',
  'info_text.c',
  'link.c',
  'service.c',
)
