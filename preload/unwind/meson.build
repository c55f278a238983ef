# Headers only: the library itself is loaded at run time, out of the global scope.
libunwind_headers = dependency('libunwind-generic').partial_dependency(compile_args: true)
unwind_sources = files('dwarf_stepper.c', 'rule_cache.c', 'start_files_x86_64.c', 'unwinder.c')
