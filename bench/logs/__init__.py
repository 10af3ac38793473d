"""What fitting a file costs."""
