"""The `proofscan` command."""
