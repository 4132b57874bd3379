"""Reports of ended scans: list, compare and download."""
