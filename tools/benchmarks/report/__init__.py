"""The tables and charts of docs/performance.md. See update_page.py."""
