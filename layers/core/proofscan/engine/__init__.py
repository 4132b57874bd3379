"""The scanner. It saves nothing and knows no cloud."""
