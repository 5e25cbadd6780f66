"""The Chinese edition: its sidecar files, their checks, and the pages merged from them."""
