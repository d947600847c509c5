"""Choose the number of clusters in scikit-learn's wine data, cluster it, and save a plot."""

from matplotlib import pyplot
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import mlopt

X = scale(load_wine().data)  # 178 wines from three cultivars, with 13 measurements each.

scan = mlopt.elbow(X, random_state=0)
print(f"Elbow\n{scan}\n")

model = mlopt.KMeans(n_clusters=scan.k, random_state=0).fit(X)
print(f"KMeans\n{model.result_}\n")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
scan.plot(ax=left)
mlopt.plot.clusters(X, model, ax=right)
figure.savefig("quickstart.png", dpi=100)
print("Saved quickstart.png")
