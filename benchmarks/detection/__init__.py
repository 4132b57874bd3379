"""What a scan finds on a target whose flaws are known, and what that costs."""
