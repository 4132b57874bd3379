"""The whole service on one machine, and a practice site to scan."""
