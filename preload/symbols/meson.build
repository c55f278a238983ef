# Only the archives' members that are called get linked. Calling libdwfl would bring in dlopen.
symbols_deps = [
  cc.find_library('dw', static: true, has_headers: 'elfutils/libdw.h'),
  cc.find_library('elf', static: true, has_headers: 'gelf.h'),
  cc.find_library('deflate', static: true, has_headers: 'libdeflate.h'),
  iberty,
  threads,
  xxhash,
  zlib,
]

symbols_library = static_library(
  'symbols',
  'cpu_x86_64.c',
  'debug_file.c',
  'debug_info.c',
  'demangle.c',
  'die_names.c',
  'dwarf_file.c',
  'eh_frame.c',
  'elf_file.c',
  'function_search.c',
  'imports.c',
  'line_header.c',
  'line_table.c',
  'name_pool.c',
  'object.c',
  'perf_map.c',
  'plt.c',
  'range_index.c',
  'symbol_table.c',
  'vdso.c',
  include_directories: root,
  dependencies: symbols_deps,
)

symbols = declare_dependency(
  link_with: symbols_library,
  include_directories: root,
  dependencies: symbols_deps,
)
