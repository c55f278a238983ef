# Fixtures are compiled by hand, so that the build's own options (sanitizers, LTO, optimisation,
# debug level) cannot change what the tests know about them. C++ needs no run-time library here.
fixture_flags = [
  '-shared',
  '-fPIC',
  '-O2',
  '-fvisibility=hidden',
  '-fno-exceptions',
  '-ffunction-sections',
  '-Wl,--gc-sections',
  '-Wl,--build-id',
  '-I' + meson.project_source_root(),
]
fixture_compiler = find_program('gcc', required: get_option('tests'))
if not fixture_compiler.found() or not cmocka.found()
  subdir_done()
endif

dwarf_variants = {
  'dwarf4': [fixture_compiler, '-gdwarf-4'],
  'dwarf5': [fixture_compiler, '-gdwarf-5'],
  'dwarf64': [fixture_compiler, '-gdwarf-5', '-gdwarf64'],
  'lto': [fixture_compiler, '-g', '-flto'],
}
if find_program('ld.gold', required: false).found()
  dwarf_variants += {'gold': [fixture_compiler, '-g', '-fuse-ld=gold']}
endif
fixture_clang = find_program('clang', required: false)
if fixture_clang.found()
  dwarf_variants += {
    'clang4': [fixture_clang, '-gdwarf-4'],
    'clang5': [fixture_clang, '-gdwarf-5'],
  }
  if find_program('ld.lld', required: false).found()
    dwarf_variants += {'clang_lto': [fixture_clang, '-g', '-flto=thin', '-fuse-ld=lld']}
  endif
endif

# Name: source, command, flags that override the common ones.
fixture_recipes = {
  'calls_no_build_id': ['calls.c', fixture_compiler, ['-g', '-Wl,--build-id=none']],
  'layout': ['layout.S', fixture_compiler, ['-Wl,--build-id=0x0123456789abcdef']],
  'stubs': ['stubs.c', fixture_compiler, ['-fcf-protection=none']],
  'stubs_ibt': ['stubs.c', fixture_compiler, ['-fcf-protection', '-Wl,-z,ibtplt']],
}
foreach variant, command : dwarf_variants
  fixture_recipes += {
    'calls_' + variant: ['calls.c', command, []],
    'shapes_' + variant: ['shapes.cc', command, []],
  }
endforeach

symbols_fixtures = []
foreach name, recipe : fixture_recipes
  symbols_fixtures += custom_target(
    input: 'fixtures' / recipe[0],
    output: name + '.so',
    depend_files: files('fixtures/inlined.h', 'fixtures/truth.h'),
    command: [recipe[1], fixture_flags, recipe[2], '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
  )
endforeach

symbols_test_flags = ['-DFIXTURE_DIRECTORY="@0@"'.format(meson.current_build_dir())]
symbols_test_support = static_library(
  'fixture',
  'fixture.c',
  c_args: symbols_test_flags,
  dependencies: [cmocka, symbols],
)

foreach name : ['damage', 'debug_files', 'demangle', 'lines', 'names', 'perf_map']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    c_args: symbols_test_flags,
    link_with: symbols_test_support,
    dependencies: [cmocka, symbols],
  )
  foreach variant : name == 'lines' ? dwarf_variants.keys() : ['']
    test(
      ' '.join(['symbols', name, variant]).strip(),
      program,
      args: variant,
      depends: symbols_fixtures,
      suite: 'unit',
      timeout: 120,
    )
  endforeach
endforeach
