"""What every page shares: where it may be asked for, its headers, and safe Markdown."""
