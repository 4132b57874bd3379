"""What a domain or an origin exposes. It only looks; comparing runs is the caller's job."""
