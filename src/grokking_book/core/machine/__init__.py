"""Using this machine well: its device, its threads, what a run costs on it, and several runs at once."""
