"""Delta transaction logs, through the `deltalake` package. The engine calls `snapshot` and `commit`."""

import datetime
import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

import pyarrow as pa

# What a scan of the data files can honour.
READER_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
}
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)

Snapshot = tuple[str, str, list[int], pa.RecordBatch]


class DeltaRefusal(Exception):
    """An error condition and its message. No condition means a thing that firesteel does not support."""


def snapshot(path: Path, version: int | None, micros: int | None) -> Snapshot:
    """Return the parts of the engine's `DeltaSnapshot`."""
    with os.scandir(path / "_delta_log") as entries:
        log = frozenset((entry.name, entry.stat().st_mtime_ns) for entry in entries if entry.name[0].isdigit())
    return _snapshot(path, version, micros, log)


@functools.lru_cache(maxsize=16)
def _snapshot(path: Path, version: int | None, micros: int | None, log: object) -> Snapshot:
    """`log` stands for the state of the log, so that a change there is never answered from the cache."""
    table = _table_at(path, version, micros)
    mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none")
    refused = sorted(set(table.protocol().reader_features or ()) - READER_FEATURES)
    if refused or mapping == "id":
        raise DeltaRefusal("", f"the Delta table feature {', '.join(refused) or 'columnMapping by id'}")
    logical = json.loads(table.schema().to_json())
    physical = _renamed(logical) if mapping == "name" else logical
    names = [field["name"] for field in logical["fields"]]
    partition_columns = [names.index(name) for name in table.metadata().partition_columns]

    actions = pa.table(table.get_add_actions())
    paths = [_local(path, uri) for uri in actions["path"].to_pylist()]
    kept = {}
    if "deletion_vector" in actions.column_names:
        vectors = pa.table(table.deletion_vectors())
        kept = {
            _local(path, uri): flags.values
            for uri, flags in zip(vectors["filepath"].to_pylist(), vectors["selection_vector"], strict=True)
        }
        if len(kept.keys() & paths) != len(paths) - actions["deletion_vector"].null_count:
            raise DeltaRefusal("", "deletion vectors whose files lie outside the table's list")
    files = {
        "path": pa.array(paths, pa.string()),
        "kept": pa.array([kept.get(file) for file in paths], pa.large_list(pa.bool_())),
    }
    for side in ("min", "max"):
        bounds = [
            _member(actions, "partition", name) if position in partition_columns else _bound(actions, side, field)
            for position, (name, field) in enumerate(zip(names, physical["fields"], strict=True))
        ]
        files[side] = pa.StructArray.from_arrays(bounds, names)
    return json.dumps(_unmarked(logical)), json.dumps(_unmarked(physical)), partition_columns, pa.record_batch(files)


def commit(
    path: Path,
    rows: Path,
    mode: Literal["error", "append", "overwrite", "ignore"],
    partition_by: list[str],
    merges_schema: bool,
    overwrites_schema: bool,
    is_dynamic: bool,
    replace_where: str | None,
    user_metadata: str | None,
) -> None:
    """Write the Arrow streams in the folder `rows` to the table at `path`, as one transaction."""
    deltalake = _library()
    streams = sorted(rows.iterdir())
    with pa.ipc.open_stream(streams[0]) as first:
        schema = given = first.schema
    replaces_schema = overwrites_schema and mode == "overwrite"
    exists, grows = deltalake.DeltaTable.is_deltatable(str(path)), False
    if exists and not replaces_schema:
        table = deltalake.DeltaTable(path)
        existing, own_partitions = pa.schema(table.schema().to_arrow()), table.metadata().partition_columns
        schema, partition_by = _fitted(given, existing, merges_schema), partition_by or own_partitions
        grows = schema != existing
        if grows and own_partitions and existing.names[-len(own_partitions) :] != own_partitions:
            # The library's own merge would move the partition columns to the end.
            table.alter.add_columns(deltalake.Schema.from_arrow(schema).fields)
            grows = False
    spelled = {name.lower(): name for name in schema.names}
    partition_by = [spelled[name.lower()] for name in partition_by]
    if any(pa.types.is_binary(schema.field(name).type) for name in partition_by):
        raise DeltaRefusal("", "a Delta table that is partitioned by a binary column")

    def batches() -> Iterator[pa.RecordBatch]:
        for stream in streams:
            with pa.ipc.open_stream(stream) as reader:
                for batch in reader:
                    columns = {name.lower(): column for name, column in zip(given.names, batch.columns, strict=True)}
                    absent = pa.nulls(len(batch))
                    yield pa.record_batch([columns.get(f.name.lower(), absent).cast(f.type) for f in schema], schema)

    if mode == "overwrite" and exists and is_dynamic and partition_by:
        if replace_where or replaces_schema:
            raise DeltaRefusal("", "a dynamic overwrite together with replaceWhere or overwriteSchema")
        replace_where = _in_partitions(batches(), partition_by)
    deltalake.write_deltalake(
        path,
        pa.RecordBatchReader.from_batches(schema, batches()),
        mode=mode,
        partition_by=partition_by,
        schema_mode="overwrite" if replaces_schema else "merge" if grows else None,
        predicate=replace_where if mode == "overwrite" else None,
        commit_properties=user_metadata and deltalake.CommitProperties(custom_metadata={"userMetadata": user_metadata}),
    )


def _library() -> Any:
    try:
        import deltalake
    except ImportError:
        raise DeltaRefusal("", "Delta tables without the package deltalake; install firesteel[delta]") from None
    return deltalake


def _table_at(path: Path, version: int | None, micros: int | None) -> Any:
    table = _library().DeltaTable(path)
    latest = table.version()
    if version is not None and micros is not None:
        raise DeltaRefusal("DELTA_INVALID_TIME_TRAVEL", "Give either versionAsOf or timestampAsOf, not both.")
    if version is not None:
        if not 0 <= version <= latest:
            message = f"Cannot time travel Delta table to version {version}. The latest is {latest}."
            raise DeltaRefusal("DELTA_VERSION_NOT_FOUND", message)
        table.load_as_version(version)
    elif micros is not None:
        instant = EPOCH + datetime.timedelta(microseconds=micros)
        table.load_as_version(instant)
        # The library answers an instant before the earliest commit with that commit.
        entry = path / "_delta_log" / f"{table.version():020}.json"
        millis = next(iter(table.history(1))).get("inCommitTimestamp") or entry.stat().st_mtime_ns // 1_000_000
        if millis * 1000 > micros:
            message = f"The timestamp {instant} is before the earliest version of the table."
            raise DeltaRefusal("DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION", message)
    return table


def _local(table: Path, uri: str) -> str:
    if uri.startswith("file:"):
        uri = urlsplit(uri).path
    elif "://" in uri:
        raise DeltaRefusal("", f"a Delta table with data at {uri}")
    return str(table / unquote(uri))


def _member(actions: pa.Table, group: str, name: str) -> pa.Array:
    if group in actions.column_names and name in actions.schema.field(group).type.names:
        values = actions[group].combine_chunks()
        return values.flatten()[values.type.get_field_index(name)]
    return pa.nulls(len(actions))


def _bound(actions: pa.Table, side: str, field: dict[str, Any]) -> pa.Array:
    """Writers round timestamps and decimals, cut strings short and pass over NaN, so only these bounds are sound."""
    is_sound = field["type"] in ("byte", "short", "integer", "long", "date") or (field["type"], side) == (
        "string",
        "min",
    )
    return _member(actions, side, field["name"]) if is_sound else pa.nulls(len(actions))


def _renamed(part: Any) -> Any:
    """Return a schema with the names that column mapping gives its fields in data files."""
    return _map_fields(part, lambda field: {"name": field["metadata"]["delta.columnMapping.physicalName"]})


def _unmarked(part: Any) -> Any:
    """Return a schema without the metadata that Delta keeps for itself."""
    return _map_fields(
        part, lambda field: {"metadata": {k: v for k, v in field["metadata"].items() if not k.startswith("delta.")}}
    )


def _map_fields(part: Any, changes: Any) -> Any:
    if not isinstance(part, dict):
        return part
    if part["type"] == "struct":
        return part | {"fields": [f | changes(f) | {"type": _map_fields(f["type"], changes)} for f in part["fields"]]}
    return part | {
        key: _map_fields(part[key], changes) for key in ("elementType", "keyType", "valueType") if key in part
    }


def _fitted(given: pa.Schema, existing: pa.Schema, merges: bool) -> pa.Schema:
    """Return the table's columns and any new ones, by Spark's rules: the library would convert a column of any type."""
    return pa.schema(_fitted_fields(list(given), list(existing), merges, ""))


def _fitted_fields(given: list[pa.Field], existing: list[pa.Field], merges: bool, prefix: str) -> list[pa.Field]:
    new = {field.name.lower(): field for field in given}
    fields = []
    for field in existing:
        match = new.pop(field.name.lower(), field)
        if prefix and match.name != field.name:
            raise DeltaRefusal("", f"writing {prefix}{match.name} to a Delta table that spells it {field.name}")
        fields.append(field.with_type(_fitted_type(match.type, field.type, merges, prefix + field.name)))
    if new and not merges:
        names = ", ".join(prefix + field.name for field in new.values())
        message = f"The Delta table has no column {names}. Set the option mergeSchema or overwriteSchema to add it."
        raise DeltaRefusal("DELTA_METADATA_MISMATCH", message)
    return fields + list(new.values())


def _fitted_type(given: pa.DataType, existing: pa.DataType, merges: bool, name: str) -> pa.DataType:
    def inner(part: str) -> pa.Field:
        field = getattr(existing, part)
        return field.with_type(_fitted_type(getattr(given, part).type, field.type, merges, name))

    if pa.types.is_struct(given) and pa.types.is_struct(existing):
        return pa.struct(_fitted_fields(list(given), list(existing), merges, f"{name}."))
    if pa.types.is_map(given) and pa.types.is_map(existing):
        return pa.map_(inner("key_field"), inner("item_field"))
    if pa.types.is_list(given) and pa.types.is_list(existing):
        return pa.list_(inner("value_field"))
    is_narrower = pa.types.is_integer(given) and pa.types.is_integer(existing) and given.bit_width < existing.bit_width
    if given == existing or is_narrower or pa.types.is_null(given):
        return existing
    message = f"The column {name} is {existing} in the Delta table, and {given} in the rows to write."
    raise DeltaRefusal("DELTA_FAILED_TO_MERGE_FIELDS", message)


def _in_partitions(batches: Iterator[pa.RecordBatch], columns: list[str]) -> str:
    """Return a condition, in the library's SQL, that holds for the partitions that `batches` have rows in."""

    def equals(column: str, value: str | None) -> str:
        name = '"' + column.replace('"', '""') + '"'
        return f"{name} IS NULL" if value is None else f"{name} = '" + value.replace("'", "''") + "'"

    partitions: set[tuple[str | None, ...]] = set()
    for batch in batches:
        distinct = pa.table(batch.select(columns)).group_by(columns).aggregate([])
        partitions.update(zip(*(distinct[column].cast(pa.string()).to_pylist() for column in columns), strict=True))
    terms = [" AND ".join(map(equals, columns, values)) for values in partitions] or ["FALSE"]
    while len(terms) > 1:  # a balanced tree, since the library recurses over it
        terms = ["(" + " OR ".join(terms[at : at + 2]) + ")" for at in range(0, len(terms), 2)]
    return terms[0]
