"""What the operating system knows. Nothing here loads OpenCL or changes a setting."""
