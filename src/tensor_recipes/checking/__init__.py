"""Re-runs notebooks under nbval, and catches what nbval alone lets through."""

import sys

# nbformat's jsonschema would spend seconds in each process on this grammar of web addresses, which
# it treats as optional and never uses on a notebook.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
