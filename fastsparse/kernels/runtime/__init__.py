"""How kernels are declared, compiled, cached and called."""
