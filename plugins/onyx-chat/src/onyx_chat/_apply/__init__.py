"""Smart Apply: from the code blocks of a reply to pending changes."""
