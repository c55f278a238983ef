shim_sources = files(
  'allocator.c',
  'loader.c',
  'malloc.c',
  'mallocx.c',
  'mutex.c',
  'next.c',
  'operator_new.c',
  'prctl.c',
  'process.c',
  'signals.c',
  'threads.c',
)
shim_version_script = meson.current_source_dir() / 'versions.map'
