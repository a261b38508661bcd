"""The tables and the report, made from the rows of the store."""
