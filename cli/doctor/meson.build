doctor_sources = files('checks.c', 'child.c', 'command.c', 'patient.c', 'trial.c')
