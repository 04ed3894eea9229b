"""What the source says: its syntax, scopes and constant expressions. The only user of tree-sitter."""
