"""The default schedules: which commands to apply to a nest, for which sizes."""
