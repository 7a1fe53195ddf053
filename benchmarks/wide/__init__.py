"""Times what users call, on small inputs and on ten times the usual, all simulated."""
