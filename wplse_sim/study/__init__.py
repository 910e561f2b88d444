"""From a study file to records: settings, data generation, seeds and the runner."""
