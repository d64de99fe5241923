"""TextClusterer: groups of like texts, and their names."""
