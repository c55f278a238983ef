datadir = get_option('datadir')

# A header alone: the library is preloaded, never linked.
import('pkgconfig').generate(
  name: 'libprof',
  description: 'Marks for scopes and frames, which a preloaded libprof.so records',
  variables: {'preload': '${prefix}' / get_option('libdir') / 'libprof.so'},
)

if meson.can_run_host_binaries()
  custom_target(
    'manuals',
    input: ['prof.1.in', 'libprof.7.in', 'prof.bash.in', '_prof.in'],
    output: ['prof.1', 'libprof.7', 'prof.bash', '_prof'],
    command: [find_program('python3'), '-B', files('generate.py'), prof, '@OUTDIR@', '@INPUT@'],
    depend_files: ['completion.py', 'manual.py', 'prof_help.py'],
    install: true,
    install_dir: [
      get_option('mandir') / 'man1',
      get_option('mandir') / 'man7',
      datadir / 'bash-completion/completions',
      datadir / 'zsh/site-functions',
    ],
  )
else
  warning('prof cannot run here, so there will be no man pages or completions')
endif

meson.add_install_script('refresh_loader_cache', libdir)
