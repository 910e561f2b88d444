"""Data files as people save them: CSV, TSV, Excel and Parquet in, numbers out."""
