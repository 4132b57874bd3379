"""What the background functions do."""
