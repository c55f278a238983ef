# These also need the dependencies `proto` and `control`.
report_deps = [symbols, dependency('libpcre2-8')]
report_sources = files(
  'filter.c',
  'folder.c',
  'frames.c',
  'function_totals.c',
  'input.c',
  'legend.c',
  'nesting.c',
  'options.c',
  'output.c',
  'pattern.c',
  'request.c',
  'top/json.c',
  'top/text.c',
  'top/top.c',
  'value_format.c',
  'view.c',
  'window.c',
)
