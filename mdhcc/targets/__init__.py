"""Where else a region can run than on the CPU of the calling process. The pipeline knows only `dispatch`."""
