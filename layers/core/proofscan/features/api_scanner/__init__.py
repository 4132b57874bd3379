"""Scans driven by an OpenAPI document, and a preview of what such a scan would do."""
