"""The distributor's end: the key, the customers, and the server."""
