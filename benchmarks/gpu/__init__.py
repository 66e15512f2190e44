"""Races on OpenCL and CUDA devices. Only `peers`, `timing` and `trial` import PyTorch, so that building needs none."""
