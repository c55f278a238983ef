fake_host = declare_dependency(
  link_whole: static_library('fake_host', 'fake_host.c', dependencies: collector_parts),
  link_args: '-Wl,--wrap=binary_get,--wrap=binary_release,--wrap=perf_events_request,--wrap=writer_submit',
  dependencies: collector_parts,
)

foreach name : [
  'address_space',
  'blocked_time',
  'contention',
  'lanes',
  'ledger',
  'limits',
  'live_heap',
  'spans',
  'table',
  'trace',
  'tree_totals',
]
  test(
    'collector ' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, fake_host]),
    suite: 'unit',
    timeout: 120,
  )
endforeach
