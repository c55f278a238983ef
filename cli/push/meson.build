push_deps = [dependency('libcurl'), threads]
push_sources = files('command.c', 'ingest.c', 'intervals.c', 'outbox.c', 'series.c', 'trimming.c')
