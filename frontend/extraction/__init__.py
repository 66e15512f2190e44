"""From lowered C to the model: counted loops, subscripts, and the guard that makes them true."""
