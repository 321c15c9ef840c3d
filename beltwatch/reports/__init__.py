"""The document model that every report is written in, and its renderers for the terminal, HTML and CSV."""
