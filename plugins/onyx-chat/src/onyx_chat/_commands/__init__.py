"""Commands parse, call and show. The logic lives elsewhere."""
