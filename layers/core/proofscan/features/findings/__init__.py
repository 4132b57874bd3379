"""One finding per flaw and project, across scans: its history, triage and retests."""
