"""Direct search: on any function, and on a classifier's error count."""
