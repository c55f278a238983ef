serve_deps = [
  dependency('libevent_core'),
  dependency('libevent_extra'),
  dependency('libevent_openssl'),
  dependency('openssl'),
]
serve_sources = files(
  'address.c',
  'call.c',
  'command.c',
  'options.c',
  'server.c',
  'tls.c',
  'token.c',
)
