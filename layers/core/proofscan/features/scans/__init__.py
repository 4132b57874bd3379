"""Starting, following, cancelling and keeping scans."""
