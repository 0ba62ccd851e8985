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

An example, in which the controller's manager name is `controller`:

    10:00:00  Generation 2 is applied. No source reports on it yet, so unseal.py has no outcome: pending.
    10:00:01  The controller writes the Secret, then a status for generation 2. The outcome is a success: synced.
              key_changes.py dates `password` to 10:00:01, so a Pod that started earlier has an old value.
    10:05:00  `kubectl patch` changes `password`, and the entry `kubectl-patch` takes that key from `controller`. The
              entry is newer than the unseal, so edits.py records an edit: drifted.
    10:06:00  Someone resets managedFields. `check` can now only say that edits are unchecked. The server remembers the
              edit: still drifted.
    10:10:00  A resync makes the controller write the Secret again. That undoes the edit: synced.
"""
