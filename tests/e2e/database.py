"""All that the end-to-end tests know of databases. Each function takes a daemon of the harness."""

import contextlib
import sqlite3
import subprocess

from e2e.harness import SOURCE, wait_for

LOG_NAME = "fleetprof.db-wal"
DAY = 24 * 3600 * 1000


def file_of(daemon):
    return daemon.data / "fleetprof.db"


def file_bytes(daemon):
    if daemon.url:
        return daemon.json("status")["database_bytes"]
    return file_of(daemon).stat().st_size


def log_bytes(daemon):
    return 0 if daemon.url else (daemon.data / LOG_NAME).stat().st_size


def raw_content(daemon):
    """Every byte of the database and its log, free space included."""
    return b"".join(path.read_bytes() for path in daemon.data.glob("fleetprof.db*"))


def connect_to_server(url):
    import psycopg2  # only the tests of PostgreSQL need it

    connection = psycopg2.connect(url)
    connection.autocommit = True
    return connection


def execute(daemon, statement, *values):
    """Goes behind the daemon's back, and returns the rows."""
    if not daemon.url:
        with contextlib.closing(sqlite3.connect(file_of(daemon), isolation_level=None)) as file:
            return file.execute(statement, values).fetchall()
    with contextlib.closing(connect_to_server(daemon.url)) as server, server.cursor() as cursor:
        cursor.execute(statement.replace("%", "%%").replace("?", "%s"), values)
        return cursor.fetchall() if cursor.description else []


def uptime(daemon):
    return execute(daemon, "SELECT coalesce(max(elapsed), 0) FROM uptime")[0][0]


def age(daemon, table, days, where="TRUE"):
    """As if daemons had run for so many days since those devices, builds or results were active."""
    date = {"devices": "last_upload", "builds": "last_active", "results": "created"}[table]
    wait_for(lambda: execute(daemon, "SELECT 1 FROM uptime"), "the first upkeep")
    since = uptime(daemon) - int(days * DAY)
    execute(daemon, f"UPDATE {table} SET noted = {date}, since = ? WHERE {where}", since)


def make_first_schema(daemon):
    """As the first release left an empty database."""
    shared = SOURCE / "schema/001-initial.sql"
    if daemon.url:
        own = SOURCE / "schema/postgresql"
        execute(
            daemon, subprocess.check_output(["awk", "-f", own / "translate.awk", shared], text=True)
        )
        execute(daemon, (own / shared.name).read_text())
        execute(daemon, "INSERT INTO fleetprof_schema DEFAULT VALUES")
        return
    daemon.data.mkdir()
    with contextlib.closing(sqlite3.connect(file_of(daemon))) as file:
        file.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
        file.executescript(shared.read_text())
        file.executescript("PRAGMA application_id = 0x46507266; PRAGMA user_version = 1")


def part_of_snapshot(name):
    return (
        "(SELECT content FROM result_files JOIN contents USING (sha256)"
        f" WHERE result = results.id AND in_snapshot = 1 AND name = '{name}')"
    )


def with_counts(owner, **totals):
    """The table of streams or tokens, with a column for each total over its stripes."""
    stripes = f"FROM {owner}_counts WHERE {owner} = id"
    columns = (
        f"(SELECT CAST(coalesce({total}({name}), 0) AS BIGINT) {stripes}) AS {name}"
        for name, total in totals.items()
    )
    return f"(SELECT *, {', '.join(columns)} FROM {owner}s) AS moved"


# Where the first release's rows are now, if not in the same table.
MOVED_TABLES = {
    "streams": with_counts("stream", revision="sum", devices="sum", last_upload="max"),
    "tokens": with_counts("token", builds_made="sum", devices_made="sum", keys_made="sum"),
    "result_files": "(SELECT result_files.*, content FROM result_files JOIN contents USING (sha256)"
    " WHERE in_snapshot = 0 AND result IS NOT NULL) AS moved",
    "result_figures": f"(SELECT id AS result, {part_of_snapshot('voters')} AS voters, setting_size,"
    f" {part_of_snapshot('setting')} AS setting, {part_of_snapshot('counts')} AS census"
    " FROM results) AS moved",
}


def copy_into_first_schema(source, target):
    """Gives the new `target` all of `source` that the first release knew. Both are stopped."""
    make_first_schema(target)
    with contextlib.closing(sqlite3.connect(":memory:")) as model:
        model.executescript((SOURCE / "schema/001-initial.sql").read_text())
        tables = model.execute(
            "SELECT t.name, t.sql LIKE '%AUTOINCREMENT%', group_concat(c.name)"
            " FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
            " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
            " GROUP BY t.rowid ORDER BY t.rowid"
        ).fetchall()
    for table, counts_ids, columns in tables:
        for row in execute(source, f"SELECT {columns} FROM {MOVED_TABLES.get(table, table)}"):
            marks = ",".join("?" * len(row))
            execute(target, f"INSERT INTO {table} ({columns}) VALUES ({marks})", *row)
        if counts_ids and target.url:
            sequence = f"pg_get_serial_sequence('{table}', 'id')"
            execute(target, f"SELECT setval({sequence}, max(id)) FROM {table}")


def mark_as_newer(daemon):
    mark = "INSERT INTO fleetprof_schema DEFAULT VALUES"
    execute(daemon, mark if daemon.url else "PRAGMA user_version = 1000")


def write_into_page(daemon, table, offset, content):
    """Into the table's first page. The daemon must be stopped."""
    [(page,)] = execute(daemon, "SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    [(size,)] = execute(daemon, "PRAGMA page_size")
    with file_of(daemon).open("r+b") as file:
        file.seek((page - 1) * size + offset)
        file.write(content)


def damage_page(daemon, table):
    write_into_page(daemon, table, 0, b"\xff" * 64)
