"""See ../pyspark."""
