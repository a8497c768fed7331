"""`onyx compare`: one question, put to several models in turn."""
