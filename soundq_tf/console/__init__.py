"""What every command shares: options, messages, tables, progress and exit status."""
