"""`onyx chat`: a conversation in a terminal."""
