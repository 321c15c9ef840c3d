"""One script a page. A page says what is shown; `pages.widgets` holds what pages share."""
