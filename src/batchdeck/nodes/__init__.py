"""The types of node: one module or package for each member of `NodeType`, under the same name.

Beside them lie `base` (what a type is built from), `database` (what `sql` and `sync` share), `registry`
and `contents` (how other layers ask a type) and `masker` (which hides secrets, run by `start_masker`).
"""
