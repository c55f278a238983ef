# Meson itself needs Python, so this adds nothing to what a build needs.
page_html = custom_target(
  input: ['bundle.py', 'web/page.html'],
  output: 'page_html.c',
  depfile: 'page_html.d',
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
)

page_sources = [page_html] + files('catalog.c', 'command.c', 'page.c', 'page_data.c')
