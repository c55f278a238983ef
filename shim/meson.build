shim_sources = files(
  'allocator.c',
  'alternate_stack.c',
  'clone.c',
  'loader.c',
  'malloc.c',
  'mallocx.c',
  'mutex.c',
  'next.c',
  'old_signals.c',
  'operator_new.c',
  'prctl.c',
  'process.c',
  'signal_waits.c',
  'signals.c',
  'threads.c',
)
shim_version_script = meson.current_source_dir() / 'versions.map'
