"""Real English text that every installation has: the docstrings of four scientific libraries."""

import functools
import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

LIBRARIES = ["scipy", "sklearn", "pandas", "numpy"]
LEAST_WORDS = 20


def docstrings(library: str) -> Iterator[str]:
    """Their prose, without the examples, which name the library."""
    spec = importlib.util.find_spec(library)
    assert spec is not None
    for path in sorted(Path(str(spec.origin)).parent.rglob("*.py")):
        for text in re.findall(r'"""(.*?)"""', path.read_text(), re.DOTALL):
            prose = text.partition(">>>")[0]
            if len(prose.split()) >= LEAST_WORDS:
                yield prose


@functools.cache
def tfidf() -> tuple[Any, Any]:
    """Words and pairs of words that occur twice or more, and the number of each row's library."""
    labels = {text: number for number, one in enumerate(LIBRARIES) for text in docstrings(one)}
    X = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(labels)
    X.sort_indices()
    return X, np.array(list(labels.values()))
