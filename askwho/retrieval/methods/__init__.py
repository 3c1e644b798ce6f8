"""The methods other than the default one, and the registry that makes any method from its name."""
