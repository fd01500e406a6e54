"""A language server: diagnostics, hover and quick fixes for the documents that are open in an editor."""
