# Without the option the targets are only compiled, so that they keep up with the code.
fuzzers = []
foreach name, parts : {
  'commands': control,
  'http': http_stream,
  'pprof': proto,
  'records': fake_host,
  'settings': control,
}
  fuzzers += build_target(
    'fuzz_' + name,
    name + '.c',
    target_type: get_option('fuzzers') ? 'executable' : 'static_library',
    dependencies: parts,
    link_args: get_option('fuzzers') ? '-fsanitize=fuzzer' : [],
  )
endforeach

alias_target('fuzzers', fuzzers)
