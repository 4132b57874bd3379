"""One check a file. The catalog finds them by importing every module here."""
