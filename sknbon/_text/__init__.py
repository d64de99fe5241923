"""From what users pass to word ids: input checks and tokenization."""
