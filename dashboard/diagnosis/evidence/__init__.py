"""Works out what is known about one SealedSecret, without reading any secret value. The findings are based on this.

Start with facts.py, which calls the other modules in order. These terms are used throughout:

- An *unseal* is one reconcile by the controller: it decrypts the items and writes the Secret.
- A *generation* is a value of `metadata.generation`. The API server raises it whenever the spec changes.
- An *entry* is one element of `metadata.managedFields`. It names a field *manager* (a client), the fields that this
  manager owns, and the time of its last write to any field. Times are precise to the second.
- A *version* is a `resourceVersion`. Versions give the order of writes that fall in the same second.
- A *stamp* is a template annotation that identifies the spec. The controller copies it to the Secret.
- An *edit* is a write to a Secret's data by anyone but the controller.
- *Memory* is what the server keeps from one diagnosis to the next. `sealboard check` has none.
"""
