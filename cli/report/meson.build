# These need the dependencies `proto` and `control`.
report_sources = files(
  'folder.c',
  'function_totals.c',
  'input.c',
  'legend.c',
  'output.c',
  'top.c',
  'top_json.c',
  'top_text.c',
  'view.c',
)
