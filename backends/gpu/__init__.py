"""One lowering for OpenCL and CUDA: kernels, and the host code that launches them."""
