"""Problems, rivals, printing and command lines, for the benchmarks to share."""
