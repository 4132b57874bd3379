"""The address policy and the only outbound HTTP client."""
