"""The stored format, where the runner and the reports meet. docs/records.md describes it."""
