"""The ways in which people hold a table in Dask."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy import sparse


def cuts(n_rows):
    """Uneven, with empty blocks at the start, in the middle and at the end."""
    return (0, 1, n_rows // 7, 0, n_rows // 2, n_rows - 1 - n_rows // 7 - n_rows // 2, 0)


def uneven(values):
    return da.from_array(values, chunks=(cuts(len(values)), *values.shape[1:]))


def unknown(values):
    rows = uneven(values)
    return rows[da.ones(len(values), chunks=rows.chunks[:1], dtype=bool)]


def many(values):
    """Enough blocks for answers to be merged in two rounds."""
    return da.from_array(values, chunks=(max(len(values) // 70, 1), *values.shape[1:]))


def split_by_column(values):
    return da.from_array(values, chunks=(len(values) // 3 + 1, 2)[: values.ndim])


def frame(values, partitions=3):
    table = pd.Series(values) if values.ndim == 1 else pd.DataFrame(values).add_prefix("x")
    return dd.from_pandas(table, npartitions=partitions)


def sparse_blocks(values):
    return uneven(values).map_blocks(sparse.csr_array) if values.ndim == 2 else uneven(values)


LAYOUTS = [uneven, unknown, many, split_by_column, frame, sparse_blocks]


def counting(values, reads):
    """Four blocks, each of which adds its number to `reads` when it is made."""

    def read(number, block):
        reads.append(number)
        return block

    return da.concatenate(
        da.from_delayed(dask.delayed(read)(number, block), block.shape, block.dtype)
        for number, block in enumerate(np.array_split(values, 4))
    )
