"""C computes with `int` on 8- and 16-bit data. These steps find the narrowest lanes that give the same results."""
