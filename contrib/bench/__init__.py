"""The parts of contrib/benchmark."""
