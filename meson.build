project(
  'libprof',
  'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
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

# The collector travels inside libprof.so, so all that it uses is linked statically.
libm = cc.find_library('m')
threads = dependency('threads')
zlib = dependency('zlib', static: true)
iberty = cc.find_library('iberty', static: true, has_headers: 'libiberty/hashtab.h')
xxhash = declare_dependency(compile_args: '-DXXH_INLINE_ALL')
cc.has_header('xxhash.h', required: true)
cmocka = dependency('cmocka', required: get_option('tests'))

subdir('proto')
subdir('preload/symbols')
