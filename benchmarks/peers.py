"""The `hois` tables by other means: python -m benchmarks.peers PEER EVENTS.parquet OUT UNITS

Each reads a long table with integer ids, divides time into UNITS equal bins (0: one unit for each
whole time), and writes sizes 2 to 4 with the default settings. Unlike hoi-dask, none keeps labels,
checks its input or writes the events.
"""

import sys
from itertools import combinations
from pathlib import Path

SIZES, OBSERVE, HORIZON, SPAN, MAX_EDGE_SIZE = (2, 3, 4), 5, 10, 30, 25
RANGES = {"span_persistence": (0, SPAN), "persistence": (OBSERVE + 1, OBSERVE + HORIZON + 1)}


def with_duckdb(events: str, output: Path, bins: int) -> None:
    """Self-joins on the distinct events, grouped with a bit mask of units."""
    import duckdb

    sql = duckdb.connect(config={"preserve_insertion_order": False}).sql
    low, high = sql(f"SELECT min(time), max(time) FROM '{events}'").fetchall()[0]
    units = bins or high - low + 1
    unit = f"(time - {low})::BIGINT"
    unit = f"least({unit} * {bins} // {high - low}, {bins - 1})" if bins else unit
    words = range(0, units, 64)
    own_bits = ", ".join(
        f"bit_or(if(unit >> 6 = {w // 64}, 1::UBIGINT << (unit & 63)::UBIGINT, 0)) AS mask_{w}"
        for w in words
    )
    sql(f"""
        CREATE TABLE incidence AS
        SELECT event, unnest(members) AS node, * EXCLUDE (event, members) FROM (
            SELECT min(event)::INT AS event, members, min(unit) AS first, max(unit) AS last,
                {own_bits}
            FROM (
                SELECT event, list_sort(list_distinct(list(node::INT))) AS members,
                    any_value({unit})::SMALLINT AS unit
                FROM '{events}' GROUP BY event)
            WHERE len(members) BETWEEN 2 AND {MAX_EDGE_SIZE} GROUP BY members)""")

    def appearances(start: int, stop: int) -> str:
        def masks(word: int) -> list[int]:
            spans = (((1 << stop) - (1 << start)) << first for first in range(units))
            return [span >> word & 2**64 - 1 for span in spans]

        counts = (
            f"bit_count(mask_{w} & ({masks(w)}::UBIGINT[])[first_unit + 1])::INT" for w in words
        )
        return f"CASE WHEN first_unit + {stop} <= {units} THEN {' + '.join(counts)} END"

    for size in SIZES:
        places = range(1, size + 1)
        joins = " ".join(
            f"JOIN incidence m{p} ON m{p}.event = m{p - 1}.event AND m{p}.node > m{p - 1}.node"
            for p in places[1:]
        )
        sql(f"""
            COPY (
                SELECT * EXCLUDE ({", ".join(f"mask_{w}" for w in words)}),
                    {" + ".join(f"bit_count(mask_{w})::INT" for w in words)} AS total_persistence,
                    {", ".join(f"{appearances(*own)} AS {name}" for name, own in RANGES.items())}
                FROM (
                    SELECT {", ".join(f"m{p}.node AS node_{p}" for p in places)},
                        min(m1.first) AS first_unit, max(m1.last) AS last_unit,
                        {", ".join(f"bit_or(m1.mask_{w}) AS mask_{w}" for w in words)}
                    FROM incidence m1 {joins} GROUP BY ALL)
            ) TO '{output}/{size}' (FORMAT parquet, PER_THREAD_OUTPUT)""")


def with_polars(events: str, output: Path, bins: int) -> None:
    """Self-joins, grouped with a 128-bit mask of units, on the streaming engine."""
    import polars as pl

    rows = pl.read_parquet(events)
    time = pl.col("time").cast(pl.Int64) - rows["time"].min()
    unit = (time * bins // time.max()).clip(0, bins - 1) if bins else time
    rows = rows.select(pl.col("event", "node").cast(pl.Int32), unit=unit.cast(pl.Int16)).unique()
    units = rows["unit"].max() + 1
    rows = rows.filter(pl.len().over("event").is_between(2, MAX_EDGE_SIZE)).lazy()

    def bits(units_from: pl.Expr, start: int, stop: int) -> pl.Expr:
        masks = [(((1 << stop) - (1 << start)) << first) % 2**127 for first in range(units)]
        return pl.lit(pl.Series(masks, dtype=pl.Int128)).gather(units_from)

    subsets, first = rows.rename({"node": "node_1"}), pl.col("first_unit")
    for size in SIZES:
        member = rows.select("event", pl.col("node").alias(f"node_{size}"))
        subsets = subsets.join(member, "event").filter(
            pl.col(f"node_{size}") > pl.col(f"node_{size - 1}")
        )
        grouped = (
            subsets.with_columns(mask=bits(pl.col("unit"), 0, 1))
            .group_by(r"^node_\d$")
            .agg(pl.col("mask").bitwise_or(), first_unit=pl.min("unit"), last_unit=pl.max("unit"))
        )
        counts = {
            name: pl.when(first + stop <= units).then(
                (pl.col("mask") & bits(first, start, stop)).bitwise_count_ones()
            )
            for name, (start, stop) in RANGES.items()
        }
        table = grouped.with_columns(
            total_persistence=pl.col("mask").bitwise_count_ones(), **counts
        )
        table.drop("mask").sink_parquet(
            output / f"{size}/0.parquet", compression="snappy", mkdir=True
        )


def with_dask(events: str, output: Path, bins: int) -> None:
    """Explode each partition's events into rows, shuffle, and group."""
    import dask.dataframe as dd
    import numpy as np
    import pandas as pd

    rows = dd.read_parquet(events, split_row_groups=True)
    low, high = rows["time"].min().compute(), rows["time"].max().compute()
    units, time = bins or high - low + 1, rows["time"].astype("int64") - low
    unit = (time * bins // (high - low)).clip(upper=bins - 1) if bins else time
    rows = rows.assign(unit=unit.astype("int16")).shuffle("event").persist()

    def explode(part: pd.DataFrame, size: int) -> pd.DataFrame:
        part = part.drop_duplicates(["event", "node"]).sort_values(["event", "node"])
        lengths, subsets = part.groupby("event")["node"].transform("size"), []
        for length in range(size, MAX_EDGE_SIZE + 1):
            own, choices = part[lengths == length], list(combinations(range(length), size))
            nodes = own["node"].to_numpy().reshape(-1, length)[:, choices].reshape(-1, size)
            subset = pd.DataFrame(nodes, columns=[f"node_{p + 1}" for p in range(size)])
            subsets.append(
                subset.assign(unit=own["unit"].to_numpy()[::length].repeat(len(choices)))
            )
        return pd.concat(subsets)

    def count(part: pd.DataFrame) -> pd.DataFrame:
        part, nodes = part.drop_duplicates(), list(part.columns[:-1])
        age = part["unit"] - part.groupby(nodes, sort=False)["unit"].transform("min")
        part = part.assign(**{name: age.between(a, b - 1) for name, (a, b) in RANGES.items()})
        table = part.groupby(nodes, sort=False, as_index=False).agg(
            first_unit=("unit", "min"),
            last_unit=("unit", "max"),
            total_persistence=("unit", "size"),
            **{name: (name, "sum") for name in RANGES},
        )
        for name, (_, stop) in RANGES.items():
            table[name] = np.where(table["first_unit"] + stop <= units, table[name], np.nan)
        return table

    for size in SIZES:
        subsets = rows.map_partitions(explode, size).shuffle("node_1")
        subsets.map_partitions(count).to_parquet(output / str(size), write_index=False)


PEERS = {"duckdb": with_duckdb, "polars": with_polars, "dask": with_dask}

if __name__ == "__main__":
    peer, source, target, equal_bins = sys.argv[1:]
    Path(target).mkdir(parents=True)
    PEERS[peer](source, Path(target), int(equal_bins))
