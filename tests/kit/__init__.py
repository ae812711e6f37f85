"""What tests and benchmarks share: fixtures, made-up logs, mock servers and scripted runs."""
