"""Compiling JAX programs once for each shape, and running them on batches of targets."""
