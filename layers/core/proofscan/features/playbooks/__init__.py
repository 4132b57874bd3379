"""Named scan settings, run on demand, from the gate or on a schedule."""
