"""k-means, the elbow method and the geometric median. Import them from `mlopt`."""
