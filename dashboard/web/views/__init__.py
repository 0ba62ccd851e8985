"""One module for each page or group of pages. Its templates are in the folder of the same name in `templates/web/`."""
