"""Containers made of plain arrays, which kernels can read and a snapshot can memory-map."""
