"""What a scan says about the controls of security frameworks."""
