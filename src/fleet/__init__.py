"""
topprof-fleet: one run of the converters, spread over Apache Spark.

1. The driver lists the inputs (listing.py) and cuts the list into tasks.
2. The executors read each input into a partial profile (reading.py), which Spark keeps on their disks.
3. The driver learns what became of each input, and decides what takes a view of them all (ledger.py).
4. The executors weigh the partial profiles and merge them in a tree (merging.py).
5. The driver symbolizes the last one, and writes the output and the report (report.py).

job.py has these stages. All work on profiles is done by pprof-fixup (steps.py), which also parses the command line.
Tasks write only to folders of their own, and Spark takes one result for each, so a repeated task never counts twice.
"""
