subdir('unit/proto')
subdir('unit/symbols')
