"""Tables that Dask holds in blocks. Only Dask input imports this package."""

try:
    import dask.array  # noqa: F401
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError(
        'Dask input needs more of Dask. Run pip install ".[dask]" in the mlopt clone, '
        'or pip install "dask[array,dataframe,distributed]".'
    ) from error
