"""Is this tool call wrong? Real requests, and the mistakes that a model makes on them."""
