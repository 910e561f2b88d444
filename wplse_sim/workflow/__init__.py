"""What users do with a study, from end to end: check it, run it, read it back, replay it."""
