"""The parts that settings are made of: the home, secret files, sections and limits."""
