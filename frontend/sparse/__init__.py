"""The `sparse` clause: its grammar, the named formats, and what its words mean in the user's function."""
