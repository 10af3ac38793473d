"""Whether estimates from logs can be trusted."""
