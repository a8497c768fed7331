"""`onyx lsp`: the Language Server Protocol."""
