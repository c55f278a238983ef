channel_sources = files('joining.c', 'records.c', 'ring.c')
