"""Attack-surface monitoring: what an organization exposes, and what changed."""
