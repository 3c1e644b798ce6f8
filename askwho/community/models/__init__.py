"""The classifiers: the default ensemble, its bag-of-words model, and those that the papers compare."""
