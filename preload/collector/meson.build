collector_library = static_library(
  'collector',
  'admission.c',
  'binaries.c',
  'budget.c',
  'channel.c',
  'commands.c',
  'contention.c',
  'control_socket.c',
  'cpu_total.c',
  'delivery.c',
  'fifo.c',
  'fifo_path.c',
  'handicaps.c',
  'host.c',
  'image.c',
  'intake.c',
  'listener.c',
  'live_heap.c',
  'log.c',
  'log_lease.c',
  'loop.c',
  'output_folder.c',
  'perf_events.c',
  'procfs.c',
  'profile_builder.c',
  'roster.c',
  'run.c',
  'safe_path.c',
  'sampling_plan.c',
  'schedule.c',
  'segment.c',
  'snapshot.c',
  'stack.c',
  'status.c',
  'sums.c',
  'table.c',
  'tally.c',
  'trial.c',
  'windows.c',
  'writer.c',
  channel_sources,
  dependencies: [control, proto, symbols],
)
collector_parts = declare_dependency(
  link_with: collector_library,
  dependencies: [control, proto, symbols, threads, libm],
)

# A sanitizer brings its own allocator and cannot be linked statically.
collector = executable(
  'libprof-collector',
  'main.c',
  dependencies: [collector_parts, is_sanitized ? [] : jemalloc],
  c_args: '-fPIE',
  pie: is_sanitized, # Or meson adds -pie, which clang does not want beside -static-pie.
  link_args: is_sanitized ? [] : ['-static-pie', '-Wl,--gc-sections'],
)

# Every first host copies the collector into memory, so it travels without symbols.
stripped_collector = custom_target(
  input: collector,
  output: 'libprof-collector.stripped',
  command: [find_program('strip'), '-o', '@OUTPUT@', '@INPUT@'],
)
collector_image = custom_target(
  input: ['image.S', stripped_collector],
  output: 'image.o',
  command: [cc.cmd_array(), '-DCOLLECTOR_PATH="@INPUT1@"', '-c', '@INPUT0@', '-o', '@OUTPUT@'],
)
