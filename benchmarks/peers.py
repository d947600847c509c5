"""The libraries that the suites compare. To add a peer, add its environment here.

Each gets the newest Python for which it has a wheel, and the latest releases that work with it.
"""

from typing import Any

from benchmarks.hosts import Entrant, Host, Peer, ThisProcess

MLOPT = ThisProcess("mlopt", ["mlopt-native", "dask"], ["mlopt", "scipy.linalg"])

FRAMES = ["pandas", "polars"]
SCIKIT_LEARN = Peer("scikit-learn", ["scikit-learn", *FRAMES], ["sklearn.cluster"], python="3.15")
SCIPY = Peer("SciPy", ["scipy"], ["scipy.optimize"], python="3.15")
INTELEX = Peer(
    "intelex",
    ["scikit-learn-intelex", "scikit-learn<1.10", *FRAMES],  # LogisticRegression fails on 1.10.
    ["sklearnex.cluster"],
    linked_blas="MKL",
    python="3.14",
)
FAISS = Peer("faiss", ["faiss-cpu"], ["faiss"], python="3.15")
SUPERKMEANS = Peer("SuperKMeans", ["superkmeans"], ["superkmeans"], python="3.13")
BKMEANS = Peer("bkmeans", ["bkmeans"], ["bkmeans"], python="3.15")
DASK_ML = Peer("dask-ml", ["dask-ml", "dask[distributed]"], ["dask_ml.cluster"], python="3.15")
PYTORCH = Peer("PyTorch", ["torch"], ["numpy", "torch"], linked_blas="MKL on x86-64", python="3.15")
GLUM = Peer("glum", ["glum"], ["glum"], python="3.14")
CLARABEL = Peer("Clarabel", ["clarabel"], ["clarabel", "scipy.linalg"], python="3.15")
CASADI = Peer(
    "IPOPT", ["casadi", "scipy"], ["scipy.optimize"], linked_blas="CasADi's own", python="3.15"
)
UNO = Peer(
    "Uno", ["unopy", "casadi", "scipy"], ["scipy.optimize"], linked_blas="Uno's own", python="3.15"
)
S2MPJ = Peer("S2MPJ", ["optiprofiler", "casadi"], ["scipy.optimize"], python="3.14")
CMA = Peer("pycma", ["cma", "coco-experiment"], ["numpy"], python="3.15")

FAISS_KMEANS = FAISS.model("benchmarks.portable.adapters:FaissKMeans")
SUPER_KMEANS = SUPERKMEANS.model("benchmarks.portable.adapters:SuperKMeans")
TORCH_NETWORK = PYTORCH.model("benchmarks.portable.adapters:TorchNetwork")
IN_INTELEX = {"KMeans", "LinearRegression", "LogisticRegression", "Ridge", "SVR"}


def namesakes(module: str, name: str, /, **options: Any) -> dict[str, Entrant]:
    """scikit-learn's estimator of that module and name, and intelex's if it has one.

    intelex takes its number of threads from OpenMP's limit.
    """
    found = {"scikit-learn": SCIKIT_LEARN.model(f"sklearn.{module}:{name}", **options)}
    if name in IN_INTELEX:
        found["intelex"] = INTELEX.model(f"sklearnex.{module}:{name}", **options)
    return found


def with_mlopt(module: str, name: str, /, **options: Any) -> dict[str, Entrant]:
    return {"mlopt": MLOPT.model(f"mlopt:{name}", **options)} | namesakes(module, name, **options)


def function(path: str, host: Host = SCIKIT_LEARN) -> Entrant:
    """A function of X and y, as a model's `fit`."""
    return host.model("benchmarks.portable.recipes:as_estimator", function=path)
