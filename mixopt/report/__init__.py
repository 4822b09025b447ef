"""HTML pages, figures and workbooks."""
