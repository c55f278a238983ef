names = [
  'command',
  'function_list',
  'kinds',
  'labels',
  'lines',
  'quantity',
  'reply',
  'settings',
  'text',
]
foreach name : names
  test(
    'control ' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, control, libm]),
    suite: 'unit',
    timeout: 120,
  )
endforeach
