"""The adapters, beside the libraries that they stand in for."""
