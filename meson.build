project(
  'libprof',
  'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'b_pie=true'],
)

cc = meson.get_compiler('c')
if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
  error('libprof runs on Linux on x86-64 only')
endif
if not cc.has_header_symbol('dlfcn.h', '_dl_find_object', args: '-D_GNU_SOURCE')
  error('libprof needs glibc 2.35 or later')
endif

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DLIBPROF_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wformat=2',
  '-Wvla',
  language: 'c',
)
root = include_directories('.')
public_header = include_directories('preload/include')

# The collector travels inside libprof.so, so all that it uses is linked statically.
libm = cc.find_library('m')
threads = dependency('threads')
zlib = dependency('zlib', static: true)
iberty = cc.find_library('iberty', static: true, has_headers: 'libiberty/hashtab.h')
xxhash = declare_dependency(compile_args: '-DXXH_INLINE_ALL')
cc.has_header('xxhash.h', required: true)
jemalloc = [cc.find_library('jemalloc_pic', static: true), threads, libm]
is_sanitized = get_option('b_sanitize') != 'none'
cmocka = dependency('cmocka', required: get_option('tests'))

subdir('proto')
subdir('preload/symbols')
subdir('preload/control')
subdir('preload/channel')
subdir('preload/unwind')
subdir('preload/collector')
subdir('preload/recorder')
subdir('shim')
subdir('cli')

libprof = shared_library(
  'prof',
  shim_sources + recorder_sources + unwind_sources + channel_sources + control_host_sources,
  collector_image,
  include_directories: root,
  dependencies: libunwind_headers,
  c_args: [
    # Until libunwind is loaded, a hook finds its caller by these.
    '-fno-omit-frame-pointer',
    # The compiler must not assume that the allocator leaves this library's variables alone.
    '-fno-builtin-malloc',
    '-fno-builtin-calloc',
    '-fno-builtin-realloc',
    '-fno-builtin-free',
    '-fno-plt',
    '-fdata-sections',
    # Without this, a prefetch for writing is one for reading. Older CPUs ignore the instruction.
    '-mprfchw',
    '-U_FORTIFY_SOURCE',
  ],
  link_args: [
    # Lazy binding would use kilobytes of a signal handler's stack.
    '-Wl,-z,now,-z,initfirst,-z,nodelete,-z,noexecstack',
    # This puts the small variables on one page, so that a fork copies few.
    '-Wl,--sort-section=alignment',
    '-Wl,--version-script=' + shim_version_script,
  ],
  link_depends: shim_version_script,
  gnu_symbol_visibility: 'hidden',
  # The fast paths count on tail calls, and a sanitizer's runtime cannot follow into a host.
  override_options: ['optimization=2', 'b_sanitize=none', 'b_lto=false'],
  install: true,
)

install_headers('preload/include/libprof.h')

prof = executable(
  'prof',
  cli_sources,
  dependencies: [
    control,
    proto,
    push_deps,
    report_deps,
    serve_deps,
    grpc_deps,
    dependency('libcurl', version: '>= 7.85'),
    libm,
    is_sanitized ? [] : dependency('jemalloc'),
  ],
  install: true,
)

subdir('packaging')

if cmocka.found()
  subdir('tests')
  subdir('examples')
endif
