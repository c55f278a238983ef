foreach source : ['frames.c', 'requests.cc']
  executable(
    'example_' + source.split('.')[0],
    source,
    include_directories: public_header,
    dependencies: threads,
    override_options: as_users_build,
  )
endforeach
