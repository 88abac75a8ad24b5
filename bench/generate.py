"""Writes a TPC data set, as CSV and Parquet, with a manifest of its tables and queries.

usage: generate.py GENERATOR QUERIES SCALE FOLDER
"""

import json
import os
import sys

import duckdb

generator, queries, scale, folder = sys.argv[1:]
os.chdir(folder)
db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute(f"CALL {generator}(sf={float(scale)})")

tables = {}
for (table,) in db.execute("SHOW TABLES").fetchall():
    columns = []
    for name, kind, nullable, *_ in db.execute(f"DESCRIBE {table}").fetchall():
        if kind == "VARCHAR":
            (longest,) = db.execute(f"SELECT greatest(1, max(length({name}))) FROM {table}").fetchone()
            kind = f"VARCHAR({longest})"
        columns.append({"name": name, "type": kind, "nullable": nullable == "YES"})
    tables[table] = columns
    db.execute(f"COPY {table} TO '{table}.csv' (HEADER false, NULL 'NULL')")
    db.execute(f"COPY {table} TO '{table}.parquet'")

# Written last, because it marks the data set as complete.
with open("manifest.json", "w") as manifest:
    json.dump({"tables": tables, "queries": dict(db.execute(f"FROM {queries}()").fetchall())}, manifest)
