"""The compiled drivers: memory, threads and the GIL, between the Python front and the C kernels."""
