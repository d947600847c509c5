"""A few far-off rows turn an SVM's plane. They leave the error count's plane where it was."""

import numpy as np
from matplotlib import pyplot
from sklearn.svm import LinearSVC

import mlopt

rng = np.random.default_rng(0)
y = np.arange(400) % 2
X = rng.normal(size=(400, 2)) + np.outer(2 * y - 1, [1.6, 0])
outliers = rng.normal([14, 9], 1, size=(30, 2))
spoiled_X, spoiled_y = np.vstack([X, outliers]), np.append(y, np.zeros(30, int))

figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for model, ax in zip((LinearSVC(), mlopt.ZeroOneClassifier(random_state=0)), axes, strict=True):
    model.fit(spoiled_X, spoiled_y)
    print(f"{type(model).__name__}: {1 - model.score(X, y):.1%} of the sound rows are wrong")
    mlopt.plot.boundary(spoiled_X, spoiled_y, model, ax)
figure.savefig("outliers.png", dpi=90)
