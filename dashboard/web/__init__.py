"""The HTML pages. They read through `queries`, write through `actions`, and never wait for a cluster.

`urls.py` maps each address to a function in `views/`, and `rendering.py` turns that function's result into a response.
The templates are in `templates/web/`, and the scripts that keep a page current are in `static/js/`.

- A *live page* asks the server every few seconds whether it has changed. A *form page* is never redrawn.
- The *frame* is the navigation around a page. The *fragment* is the content alone, which is what a refresh fetches.
- A page's *version* identifies the data that it was drawn from.
- A *look* is the colour, icon and label with which a state is shown.
"""
