"""What an object with kernels asks of the linker."""

MARKER = b"mdhcc-needs-libgomp"
"""`include/threads.h` puts this in every object that calls libgomp."""

RUNTIME_FLAGS = ("-Wl,--push-state,--as-needed", "-lgomp", "-Wl,--pop-state")
