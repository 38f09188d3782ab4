"""What holds rows, whatever the rows mean: JSON, delimited text, workbooks, Parquet, and objects in memory."""
