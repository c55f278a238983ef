subdir('report')
subdir('page')
subdir('serve')
subdir('grpc')
subdir('push')
subdir('doctor')

cli_sources = report_sources + files(
  'collectors.c',
  'complain.c',
  'ctl.c',
  'download.c',
  'fetch.c',
  'launch.c',
  'main.c',
  'output_file.c',
  'pager.c',
  'preload_check.c',
  'progress.c',
  'ps.c',
  'recording.c',
  'remote.c',
  'run.c',
  'threads.c',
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
cli_args = ['-DLIBDIR="@0@"'.format(libdir), '-DBINDIR_TO_LIBDIR="@0@"'.format(bindir_to_libdir)]
