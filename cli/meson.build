subdir('report')
subdir('page')
subdir('serve')
subdir('grpc')
subdir('push')
subdir('doctor')

cli_sources = report_sources + files(
  'address.c',
  'collectors.c',
  'complain.c',
  'ctl.c',
  'download.c',
  'fetch.c',
  'http_client.c',
  'launch.c',
  'main.c',
  'options.c',
  'output_file.c',
  'pager.c',
  'preload_check.c',
  'progress.c',
  'ps.c',
  'recording.c',
  'remote.c',
  'run.c',
  'token.c',
)

cli_sources += page_sources
cli_sources += serve_sources
cli_sources += grpc_sources
cli_sources += push_sources
cli_sources += doctor_sources

bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
bindir_to_libdir = run_command(
  ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to', bindir, libdir],
  check: true,
).stdout().strip()
# A header, so that a change of prefix recompiles only the file that includes it.
configure_file(
  output: 'install_paths.h',
  configuration: {'LIBDIR': '"@0@"'.format(libdir), 'BINDIR_TO_LIBDIR': '"@0@"'.format(bindir_to_libdir)},
)
