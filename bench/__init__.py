"""The benchmarks. Run one from the repository's root, as `python -m bench.FOLDER.NAME`."""
