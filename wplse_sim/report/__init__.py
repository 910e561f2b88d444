"""From records to measures, tables, plots and the HTML report. Nothing here fits a model."""
