"""Fits from a folder of Parquet files, which need not fit in memory. Needs the dask extra."""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

from mlopt import KMeans, LinearRegression

FEATURES = ["distance", "duration", "passengers"]


def write_trips(folder: Path) -> None:
    """Stands in for your own files: short, medium and long trips, and their fares."""
    rng = np.random.default_rng(0)
    for day in range(8):
        distance = rng.choice([2, 10, 30], 100_000) + rng.gamma(2, 0.5, 100_000)
        trips = pd.DataFrame({"distance": distance, "passengers": rng.integers(1, 5, 100_000)})
        trips["duration"] = 2 * distance + rng.gamma(2, 1, 100_000)
        trips["fare"] = 3 + 1.5 * distance + 0.25 * trips["duration"] + rng.normal(size=100_000)
        trips.to_parquet(folder / f"day_{day}.parquet")


if __name__ == "__main__":
    # Without a client, Dask uses this machine's threads. For a cluster, give its address.
    with tempfile.TemporaryDirectory() as folder, Client(n_workers=2, dashboard_address=None):
        write_trips(Path(folder))
        trips = dd.read_parquet(folder)

        fares = LinearRegression().fit(trips[FEATURES], trips["fare"])
        print(fares.summary())

        kinds = KMeans(3, random_state=0).fit(trips[FEATURES])
        print(pd.DataFrame(kinds.cluster_centers_, columns=FEATURES))
        print("Trips of each kind:", np.bincount(kinds.labels_.compute()))
