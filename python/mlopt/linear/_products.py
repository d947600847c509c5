"""Matrix products in SciPy's BLAS.

NumPy has a BLAS of its own. Each one's threads spin after a call, so taking turns between NumPy's
products and SciPy's factorisations can be ten times slower than keeping to one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas


def times(left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.float64]:
    """`left @ right` for matrices, with no copy of one that is contiguous either way."""
    first, second = (one if one.flags.f_contiguous else one.T for one in (right.T, left.T))
    turned = {"trans_a": not right.T.flags.f_contiguous, "trans_b": not left.T.flags.f_contiguous}
    return np.asarray(blas.dgemm(1.0, first, second, **turned).T)


def add_row_products(gram: NDArray[np.float64], block: NDArray[np.float64]) -> None:
    """Adds `block @ block.T` to the upper triangle of a column-major matrix."""
    turned = not block.flags.f_contiguous
    blas.dsyrk(1.0, block.T if turned else block, 1.0, gram, trans=turned, overwrite_c=True)


def column_norms(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """With no temporary of the matrix's size."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))
