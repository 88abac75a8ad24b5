"""Runs an embedded engine. Reads a statement a line, as JSON, and replies {"rows": ...} or {"error": ...}.

usage: bridge.py duckdb|clickhouse SCRATCH_FOLDER
"""

import json
import sys


def open_duckdb():
    from importlib.resources import files

    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": sys.argv[2]})
    db.execute("SET enable_progress_bar = false")
    for name in ("postgres_scanner", "mysql_scanner"):
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        db.load_extension(str(folder / f"{name}.duckdb_extension"))
    return lambda sql: db.execute(sql).fetchall()


def open_clickhouse():
    from chdb.session import Session

    db = Session(sys.argv[2])

    def run(sql):
        lines = db.query(sql, "JSONCompactEachRow").bytes().splitlines()
        return [json.loads(line, parse_float=str) for line in lines]

    return run


run = {"duckdb": open_duckdb, "clickhouse": open_clickhouse}[sys.argv[1]]()
for line in sys.stdin:
    try:
        reply = {"rows": [[None if value is None else str(value) for value in row] for row in run(json.loads(line))]}
    except Exception as error:
        reply = {"error": str(error)}
    print(json.dumps(reply), flush=True)
