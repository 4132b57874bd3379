"""Settings, errors, and the shapes of scans, findings and reports."""
