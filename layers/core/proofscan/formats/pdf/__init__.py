"""The scan report and the compliance report as PDF."""
