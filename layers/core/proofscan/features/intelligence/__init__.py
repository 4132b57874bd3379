"""What shows only across scans: compliance posture, shared weaknesses and joined chains."""
